package pipeline

import (
	"slices"
	"sync/atomic"

	"github.com/eglpipe/eglpipe/frame"
)

// Acknowledger is a [Reader] that must know when the graph has finished with each frame.
type Acknowledger interface {
	// Acknowledge is called once for each frame that entered the graph, from any goroutine, when
	// every stage has returned from it and from all that was made of it, or an edge has dropped that.
	// What a stage retains is not waited for. Done is false if the run was aborted first.
	Acknowledge(f *frame.Frame, done bool)
}

// receipt counts the queues and chains that still have work to do on a source's frame. It goes
// beside the frames and not on them, so a stage that keeps one until the next comes does not stop
// the next from being fetched. It is nil for the frames of any other reader.
type receipt struct {
	shares    atomic.Int32
	abandoned atomic.Bool

	reader Acknowledger
	frame  *frame.Frame
	joined [2]*receipt // in place of those two, behind a join
}

func newReceipt(reader Reader, f *frame.Frame) *receipt {
	if a, ok := reader.(Acknowledger); ok {
		return (&receipt{reader: a, frame: f.Retain()}).share()
	}
	return nil
}

func (r *receipt) share() *receipt {
	if r != nil {
		r.shares.Add(1)
	}
	return r
}

// end gives up one share.
func (r *receipt) end(done bool) {
	if r == nil {
		return
	}
	if !done {
		r.abandoned.Store(true)
	}
	if r.shares.Add(-1) > 0 {
		return
	}
	done = !r.abandoned.Load()
	for _, part := range r.joined {
		part.end(done)
	}
	if r.reader != nil {
		r.reader.Acknowledge(r.frame, done)
		r.frame.Release()
	}
}

// owe takes over the share of a frame that the chain has taken from a queue.
func (c *chain) owe(r *receipt) {
	switch {
	case r == nil:
	case c.owed == nil:
		c.owed = r
	case c.owed == r:
		r.shares.Add(-1)
	default:
		c.owed = (&receipt{joined: [2]*receipt{c.owed, r}}).share()
	}
}

// pay ends the chain's share, once its frames have gone through it. A stage that the run outlives
// loses frames as an edge does; one that stops the run leaves them undone.
func (c *chain) pay() {
	if r := c.owed; r != nil {
		c.owed = nil
		r.end(c.work.Err() == nil && (c.stopping.Err() == nil || !slices.ContainsFunc(c.tasks, (*task).isDown)))
	}
}
