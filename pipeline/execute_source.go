package pipeline

import (
	"errors"
	"io"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// pour is the loop of a source's chain.
func (e *execution) pour(t *task) {
	tap := e.taps[t.node]
	for !tap.ended {
		f, err := e.read(t, tap)
		if err != nil {
			e.endOfReading(tap, err)
			return
		}
		f.View = t.feed.View
		t.announce(f)
		t.peek(f)
		read := e.now()
		captured := f.Captured.Sub(e.epoch)
		t.trace.begin(f)
		t.chain.owed = newReceipt(tap.line.present(), f)
		copying, err := t.outlet.send(e.work, f)
		t.trace.end(f)
		f.Release()
		if err != nil {
			e.fail(t.node, err)
			return
		}
		t.chain.pay()
		t.counts.count(read, read+copying, captured)
		t.counts.copies.Add(uint64(t.source.Copies))
		tap.ended = tap.next == e.options.Frames
	}
}

func (e *execution) read(t *task, tap *tap) (*frame.Frame, error) {
	if e.horizon != nil && !t.feed.Live {
		return e.horizon.read(tap)
	}
	return tap.read(e.planned)
}

func (e *execution) endOfReading(t *tap, err error) {
	switch {
	case errors.Is(err, errNewFormat):
		e.options.Log.Info("the format is now "+t.opening.format.String(), "stage", t.node.name)
		e.planAgain()
	case errors.Is(err, io.EOF):
		t.ended = true
		e.counts[t.node].health.set(Ended)
	case e.planned.Err() != nil && errors.Is(err, e.planned.Err()):
	case t.line.policy(err) == DisableOnError:
		t.ended = true
		t.failed.Store(true)
		e.part.running.Add(-1)
		e.outlive(t.node, err, DisableOnError, 0)
	case e.brokeDevice(err):
		e.fail(t.node, err)
	default:
		t.failed.Store(true)
		if t.ended = true; e.part.running.Add(-1) > 0 && t.node.OnError == AutoOnError && e.tolerates(t.node) {
			e.spared.CompareAndSwap(nil, t.node.blame(err))
			e.outlive(t.node, err, DisableOnError, 0)
		} else { // the frames before a cut are still delivered
			e.record(t.node.blame(err))
			e.wind()
		}
	}
}

// tolerates reports whether a source is live, and feeds a stage that can do without it.
func (e *execution) tolerates(source *Node) bool {
	return slices.ContainsFunc(e.steps, func(s *step) bool {
		return s.node.stage.Spec().Partial && len(s.node.from) > 1 &&
			slices.ContainsFunc(s.in, func(k *link) bool { return k.from.feed.Live && k.from.feed.Source == source.name })
	})
}
