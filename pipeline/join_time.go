package pipeline

import (
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// stamp is what a join compares: the capture times of live sources, and files' own times.
func (b *inbox) stamp(f *frame.Frame) time.Duration {
	if b.live {
		return f.Captured.Sub(b.task.chain.epoch)
	}
	return fileTime(f)
}

// fileTime puts the recordings of several cameras on the clock that they shared.
func fileTime(f *frame.Frame) time.Duration {
	if f.Origin.Live {
		return time.Duration(f.Origin.Captured.UnixNano())
	}
	return f.Time
}

// hopeless says why a join by time should drop a wire's first frame.
func (b *inbox) hopeless(w *wire) loss {
	own, tolerance := b.stamp(w.first()), b.task.contract.Tolerance
	if b.latest != nil {
		b.latest.listen()
	}
	for i, other := range b.task.wires {
		next := other.first()
		switch {
		case other == w || b.isLost(i):
		case next == nil && (other.closed || b.isPast(other, w, own+tolerance)):
			return unmatched
		case next == nil:
		case b.stamp(next) > own+tolerance:
			return unmatched
		case len(w.waiting) > 1 && (b.stamp(w.waiting[1].frame)-b.stamp(next)).Abs() < (own-b.stamp(next)).Abs():
			return unmatched // the frame after it is the better partner
		}
	}
	if w.onFull == DropOldest && b.matchAt(0) && b.matchAt(1) {
		return queueFull
	}
	return notLost
}

// isPast reports whether an empty wire will bring nothing up to a time, or nothing more
// until a full one moves, which their common source may be waiting for.
func (b *inbox) isPast(empty, full *wire, limit time.Duration) bool {
	if empty.own == nil {
		return false
	}
	reached, ok := empty.own.reached()
	return ok && (reached >= limit || len(full.waiting) > full.length && reached >= fileTime(full.waiting[full.length-1].frame))
}

// matchAt reports whether the frames at one position of every queue belong together.
func (b *inbox) matchAt(i int) bool {
	var times span
	for n, w := range b.task.wires {
		if len(w.waiting) > i {
			times.add(b.stamp(w.waiting[i].frame))
		} else if !b.isLost(n) {
			return false
		}
	}
	return times.width() <= b.task.contract.Tolerance
}

// takeMatched takes the first frames, none of which is hopeless. Behind files it first waits
// for any frame that could be a better partner.
func (b *inbox) takeMatched() bool {
	wires := b.task.wires
	if slices.ContainsFunc(wires, func(w *wire) bool { return w.ready() == nil }) {
		return false
	}
	var times span
	for _, w := range wires {
		times.add(b.stamp(w.first()))
	}
	for _, w := range wires {
		if own := fileTime(w.first()); !b.live && own < times.last && len(w.waiting) == 1 && !w.closed && !b.heldUp(w) {
			return false
		}
	}
	for i := range wires {
		b.task.inputs[i] = b.takeFrom(i)
	}
	b.countSkew()
	return true
}

// listen notes the frames that have come, and which inputs have been silent for too long.
func (j *latest) listen() {
	now := j.task.chain.now()
	for i, w := range j.task.wires {
		if n := len(w.waiting); n > 0 {
			j.heard[i] = w.waiting[n-1].since
		} else if j.heard[i] != never && now >= j.heard[i]+w.patience() {
			j.heard[i], j.lapsed = never, true
		}
	}
}

func (b *inbox) isLost(i int) bool { return b.latest != nil && b.latest.heard[i] == never }

// takeMatchedOrLost takes the first frames of the inputs that are not lost. When the last is
// lost too, it makes one output of none.
func (j *latest) takeMatchedOrLost(now time.Duration) bool {
	j.listen()
	next, ready := never, j.lapsed
	for i, w := range j.task.wires {
		if w.first() != nil {
			ready = true
		} else if !j.isLost(i) {
			next = min(next, j.heard[i]+w.patience())
		}
	}
	if next != never || !ready {
		j.alarm.Reset(next - now)
		return false
	}
	j.lapsed, j.taken = false, now
	for i, w := range j.task.wires {
		if w.first() != nil {
			j.task.inputs[i] = j.takeFrom(i)
		}
	}
	j.countSkew()
	return true
}

// heldUp reports whether a wire's source may be waiting for room in another of the queues.
func (b *inbox) heldUp(w *wire) bool {
	return slices.ContainsFunc(b.task.wires, func(other *wire) bool {
		return other.from.feed.Source == w.from.feed.Source && len(other.waiting) > other.length
	})
}

func (b *inbox) countSkew() {
	var times span
	for _, f := range b.task.inputs {
		if f != nil {
			times.add(b.stamp(f))
		}
	}
	b.task.counts.skewed.Store(true)
	b.task.counts.skew.add(times.width())
}

// span is the earliest and the latest of some times.
type span struct {
	first, last time.Duration
	some        bool
}

func (s *span) add(t time.Duration) {
	if !s.some {
		*s = span{t, t, true}
	}
	s.first, s.last = min(s.first, t), max(s.last, t)
}

func (s *span) width() time.Duration { return s.last - s.first }
