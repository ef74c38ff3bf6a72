package pipeline

import (
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// slowTakes is for how many frames a reader counts as slow after its queue has overflowed.
const slowTakes = 4

// queue is the frames that wait on a wire, oldest first. Its inbox's lock guards it.
type queue struct {
	waiting []queued
	closed  bool
	slow    int // takes left before the reader counts as keeping up
}

type queued struct {
	frame   *frame.Frame
	since   time.Duration
	receipt *receipt
}

func (q *queue) first() *frame.Frame {
	if len(q.waiting) == 0 {
		return nil
	}
	return q.waiting[0].frame
}

func (q *queue) remove(i int) queued {
	removed := q.waiting[i]
	q.waiting = slices.Delete(q.waiting, i, i+1)
	return removed
}

func (q *queue) has(seq uint64) bool {
	return slices.ContainsFunc(q.waiting, func(e queued) bool { return e.frame.Seq == seq })
}

func (q *queue) ended() bool { return q.closed && len(q.waiting) == 0 }

// ready is the first frame, unless the wire's when has yet to let it pass.
func (w *wire) ready() *frame.Frame {
	if f := w.first(); f != nil && w.judge(f) && w.verdict == notLost {
		return f
	}
	return nil
}

func (w *wire) isRefused() bool {
	f := w.first()
	return f != nil && w.judge(f) && w.verdict != notLost
}

// judge settles the verdict on the first frame, and reports false while that is still to come.
func (w *wire) judge(f *frame.Frame) bool {
	if w.awaited == nil || w.judged == f.Seq+1 {
		return true
	}
	switch found, known := w.awaited.foundAt(f.Seq); {
	case !known:
		return false
	case !found:
		w.verdict = skipped
	case !w.keepsPace(f):
		w.verdict = thinned
	default:
		w.verdict = notLost
	}
	w.judged = f.Seq + 1
	return true
}

// victim picks the frame to drop from a queue that holds one too many: the oldest of those
// that are worth least to the joins ahead. If every frame has been chosen, the newest goes,
// so that the oldest always gets through.
func (w *wire) victim() int {
	newest := len(w.waiting) - 1
	if w.onFull == DropNewest {
		return newest
	}
	victim, least := newest, fate{chosen: true}.worth()
	for i := 0; i <= newest && least > 0; i++ {
		worth := 0
		for _, g := range w.gates {
			worth = max(worth, g.fate(w.waiting[i].frame.Seq).worth())
		}
		if worth < least {
			victim, least = i, worth
		}
	}
	return victim
}
