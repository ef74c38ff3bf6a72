package pipeline

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/timeline"
)

// tracer is the timeline of [Options.Trace]. Without one, the pointers to the types in this
// file are nil, and their hooks return at once.
type tracer struct {
	*timeline.Writer
	ids atomic.Uint64
}

func (r *Run) openTrace() {
	if r.options.Trace != nil {
		r.trace = &tracer{Writer: timeline.New(r.options.Trace, r.epoch, func(err error) {
			r.options.Log.Warn("cannot write the trace, which will have a gap; the run goes on: " + err.Error())
		})}
	}
}

func (r *Run) closeTrace() {
	if r.trace == nil {
		return
	}
	if missing, cause := r.trace.Close(); cause != nil {
		r.options.Log.Warn("the trace is incomplete: "+cause.Error(), "left_out", missing)
	}
}

// traceChains gives the chains of a plan their tracks. Those of the same name carry on.
func (e *execution) traceChains(chains []*chain) {
	if e.trace == nil {
		return
	}
	for _, c := range chains {
		var row string // the steps that one CUDA graph launches, so far
		for _, t := range c.tasks {
			name := t.traceName()
			s := &stepTrace{task: t, track: e.trace.Track(timeline.Stages, name), name: timeline.Quote(name)}
			switch {
			case t.opensBatch:
				row = "graph: " + name
			case row != "":
				row += ", " + name
			}
			if s.row = timeline.Quote(row); t.closesBatch {
				row = ""
			}
			t.trace, s.sinceCapture = s, timeline.Quote("capture to "+name)
			for _, w := range t.wires {
				w.trace = newEdgeTrace(w)
			}
		}
		c.timer = newGPUTrace(c)
	}
}

func (s *step) traceName() string {
	if s.inserted {
		return fmt.Sprintf("conversion of %s for %s", s.in[0].route.writer(), s.node.name)
	}
	return s.title()
}

// stepTrace belongs to its step's chain.
type stepTrace struct {
	task         *task
	track        timeline.Track
	name, row    timeline.Text
	sinceCapture timeline.Text
	slice        timeline.Event // of the current frame
	open         bool
	events       []timeline.Event
}

// begin opens a slice for the step's inputs, or for the frame that a source has read.
func (s *stepTrace) begin(read *frame.Frame) {
	if s == nil {
		return
	}
	t, c := s.task, s.task.chain
	c.tracing, s.open = s, true
	s.slice = timeline.Event{Track: s.track, Name: s.name, At: c.now()}
	s.events = append(s.events[:0], s.slice)
	if read != nil {
		s.slice.Source, s.slice.Seq = read.Source, read.Seq
		captured := min(read.Captured.Sub(c.epoch), s.slice.At)
		s.events = append(s.events, timeline.Event{
			Kind: timeline.Wait, Track: s.track, Name: s.sinceCapture, At: captured, For: s.slice.At - captured,
			ID: c.trace.ids.Add(1), Source: read.Source, Seq: read.Seq,
		})
	}
	for i, f := range t.inputs {
		if f == nil {
			continue
		}
		if s.slice.Source == "" {
			s.slice.Source, s.slice.Seq = f.Source, f.Seq
		}
		writer := c.execution.tasks[t.wires[i].from].trace
		s.events = append(s.events, timeline.Event{Kind: timeline.Arrives, Track: s.track, At: s.slice.At, ID: writer.arrow(f)})
	}
}

// end closes the slice. A sink has no output.
func (s *stepTrace) end(out *frame.Frame) {
	if s == nil {
		return
	}
	if out != nil {
		s.slice.Source, s.slice.Seq = out.Source, out.Seq
		s.events = append(s.events, timeline.Event{Kind: timeline.Leaves, Track: s.track, At: s.slice.At, ID: s.arrow(out)})
	}
	s.open, s.slice.For = false, s.task.chain.now()-s.slice.At
	s.events[0] = s.slice
	s.task.chain.trace.Add(s.events...)
}

// abandon closes a slice that an error or a panic has left open.
func (s *stepTrace) abandon() {
	if s != nil && s.open {
		s.task.chain.timer.stop()
		s.slice.Failed = true
		s.end(nil)
	}
}

// arrow names the arrows from the slice that made a frame, by what its readers know too. Bit 52
// keeps it apart from the counted IDs.
func (s *stepTrace) arrow(f *frame.Frame) uint64 {
	const mixer = 0x9e3779b97f4a7c15
	hash := (uint64(s.track.Number)<<40 + f.Seq) * mixer
	hash = (hash + uint64(f.Captured.Sub(s.task.chain.epoch))) * mixer
	return hash>>12 | 1<<52
}

// copyNames is indexed by the memory that a copy goes to.
var copyNames = func() (names []timeline.Text) {
	for _, memory := range Host.Choices() {
		names = append(names, timeline.Quote("copy to "+memory))
	}
	return names
}()

// now is the time of the run, which only a trace pays for.
func (s *stepTrace) now() time.Duration {
	if s == nil {
		return 0
	}
	return s.task.chain.now()
}

// copied shows a copy that the chain has made or enqueued since start.
func (s *stepTrace) copied(dst *frame.Frame, start time.Duration) {
	if s != nil {
		s.task.chain.trace.Add(timeline.Event{
			Track: s.track, Name: copyNames[dst.Memory], At: start, For: s.now() - start, Source: dst.Source, Seq: dst.Seq, Bytes: dst.Format.Bytes(),
		})
	}
}

// copiedInside marks a copy that the worker has reported, from any goroutine.
func (s *stepTrace) copiedInside(bytes int) {
	if s != nil {
		s.task.chain.trace.Add(timeline.Event{Kind: timeline.Instant, Track: s.track, Name: `"copy"`, At: s.now(), Bytes: bytes})
	}
}

// edgeTrace may be used by any goroutine.
type edgeTrace struct {
	run   *Run
	track timeline.Track
	queue timeline.Text
}

func newEdgeTrace(w *wire) *edgeTrace {
	run, name := w.reader.chain.Run, w.route.writer()+" -> "+w.route.reader.name
	return &edgeTrace{run, run.trace.Track(timeline.Edges, name), timeline.Quote("queue " + name)}
}

func (e *edgeTrace) waited(q queued, until time.Duration) {
	if e != nil {
		e.run.trace.Add(timeline.Event{
			Kind: timeline.Wait, Track: e.track, Name: e.queue, At: q.since, For: until - q.since,
			ID: e.run.trace.ids.Add(1), Source: q.frame.Source, Seq: q.frame.Seq,
		})
	}
}

var lossNames = func() (names [losses]timeline.Text) {
	names[thinned], names[skipped] = timeline.Quote("thinned by max_fps"), timeline.Quote("skipped by when")
	for why, name := range dropReasons {
		names[why] = timeline.Quote("dropped: " + name)
	}
	return names
}()

func (e *edgeTrace) lost(f *frame.Frame, why loss) {
	if e != nil {
		e.run.trace.Add(timeline.Event{Kind: timeline.Instant, Track: e.track, Name: lossNames[why], At: e.run.now(), Source: f.Source, Seq: f.Seq})
	}
}
