package pipeline

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
)

// wire is a link at work.
type wire struct {
	*link
	reader *task
	counts *edgeCounts
	trace  *edgeTrace

	// The writer's side.
	thinners []*thinner
	only     *gate        // of link.serves
	gates    []*gate      // of link.joins
	when     *atomic.Bool // of the stage that its when names, unless it awaits that
	trails   []*trail     // that must learn of the frames which it loses

	queue
	own     *trail // behind a file, in a join that goes by times
	awaited *trail // of link.awaits
	judged  uint64 // one more than the number of the frame that verdict is for
	verdict loss

	// The reader's side.
	reads   frame.Stream   // the reader's stream if it reads on the GPU, else nil
	conduit driver.Conduit // of an EGLStream between two stages
	used    *frame.Frame   // the arrived frame or its staged copy, from begin to fenced
}

func newWire(k *link, reader *task, gates map[*step]*gate) *wire {
	w := &wire{
		link: k, reader: reader, counts: &reader.counts.inputs[k.route.index],
		only: gates[k.serves], queue: queue{waiting: make([]queued, 0, k.length+2)},
	}
	if c := k.to.contract; !k.to.inserted {
		w.counts.optional.Store(c.Join == Each || c.Join == Latest && (c.NewSource || k.route.index > 0))
	}
	for _, r := range k.thins {
		t := &reader.chain.counts[r.reader].inputs[r.index].thinner
		t.setRates(r.reader.from[r.index].MaxFPS, k.from.feed.FPS)
		w.thinners = append(w.thinners, t)
	}
	if k.ask.When != "" && k.awaits == nil {
		nodes := reader.chain.graph.nodes
		w.when = &reader.chain.counts[nodes[slices.IndexFunc(nodes, func(n *Node) bool { return n.name == k.ask.When })]].found
	}
	for _, join := range k.joins {
		w.gates = append(w.gates, gates[join])
	}
	return w
}

// wants decides, before any copy is made, whether a frame goes this way.
func (w *wire) wants(f *frame.Frame) bool {
	var why loss
	switch {
	case w.place.image != nil && w.reader.down.Load():
		why = stageDown
	case w.when != nil && !w.when.Load():
		why = skipped
	case w.awaited == nil && !w.keepsPace(f):
		why = thinned
	default:
		why = w.doom(f)
	}
	if why != notLost {
		w.lose(f, why)
	}
	return why == notLost
}

// keepsPace must be asked once about each frame.
func (w *wire) keepsPace(f *frame.Frame) bool {
	for _, t := range w.thinners {
		if !t.passes(f.Time) {
			return false
		}
	}
	return true
}

// doom says why a frame is of no use, if the wire leads only to a join that has lost it.
func (w *wire) doom(f *frame.Frame) loss {
	if w.only == nil {
		return notLost
	}
	return w.only.fate(f.Seq).lost
}

// deliver hands over a reference.
func (w *wire) deliver(f *frame.Frame, r *receipt) {
	switch {
	case w.length > 0:
		w.reader.chain.inbox.put(w, f, r)
	case w.isStale(f):
		w.drop(f, tooOld)
	default:
		w.reader.inputs[0] = f
	}
}

func (w *wire) isStale(f *frame.Frame) bool {
	return w.ask.MaxAge > 0 && time.Since(f.Captured) > w.ask.MaxAge
}

// drop ends a reference to a frame that will not reach the reader.
func (w *wire) drop(f *frame.Frame, why loss) {
	w.lose(f, why)
	f.Release()
}

// lose counts a lost frame, and tells the joins that would wait for it. The caller must
// hold no inbox's lock.
func (w *wire) lose(f *frame.Frame, why loss) {
	w.counts.lost[why].Add(1)
	w.trace.lost(f, why)
	w.tell(f, why)
}

// tell is lose for a frame that the edge does not count as lost.
func (w *wire) tell(f *frame.Frame, why loss) {
	for _, g := range w.gates {
		g.lose(f.Seq, why)
	}
	for _, t := range w.trails {
		t.lose(f, why)
	}
}

// begin makes an arrived frame ready for the reader, and returns it as the reader sees it.
func (w *wire) begin(ctx context.Context, f *frame.Frame) (_ *frame.Frame, err error) {
	if c := w.reader.chain; w.staging != nil {
		if f, err = c.copyInto(ctx, w.staging, f); err != nil {
			return nil, err
		}
	}
	w.used = f
	if !w.to.inserted && w.to.contract.Join != Latest { // which counts each frame once
		w.counts.frames.Add(1)
	}
	if err := beginRead(ctx, w.reads, f); err != nil || w.via != frame.EGLStream || w.access == onGL {
		return f, err
	}
	if w.conduit == nil {
		if w.conduit, err = w.reader.chain.device.(driver.Sharer).OpenConduit(f, w.reads); err != nil {
			return nil, err
		}
	}
	return w.conduit.Take(ctx, f)
}

// end follows the reader's work on the GPU.
func (w *wire) end(ctx context.Context) error {
	if w.conduit != nil {
		return w.conduit.Return(ctx)
	}
	return detach(w.reads, w.used)
}

// fenced ends the use of a frame that begin started.
func (w *wire) fenced(fence frame.Fence) {
	if w.used == nil {
		return
	}
	if w.reads != nil {
		w.used.EndRead(fence)
	}
	if w.staging != nil {
		w.used.Release()
	}
	w.used = nil
}

// abandon ends the use of a frame by a reader that failed, perhaps with work enqueued.
func (w *wire) abandon() {
	var fence frame.Fence
	if w.used != nil && w.reads != nil {
		fence, _ = w.reads.Signal() // the run has its error already
	}
	w.fenced(fence)
}
