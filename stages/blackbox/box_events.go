package blackbox

import (
	"cmp"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/internal/event"
	"github.com/eglpipe/eglpipe/internal/wake"
)

// triggerPatience is how late a live frame or result may come and still be part of its event.
const triggerPatience = 3 * time.Second

// events is where a box's events stand. The methods here need its lock, except watch.
type events struct {
	spans  []*span       // that frames may still come for, oldest first
	judged time.Duration // how far the trigger has got
	found  bool          // its frame at that time had results
}

// span is the time around an event.
type span struct {
	from, to time.Duration
	reel     *reel
}

func (s *span) covers(e *entry) bool { return s.from <= e.at && e.at <= s.to }

// watch takes signals and calls, and ends events, whether or not frames come.
func (b *box) watch() {
	tick := time.NewTicker(250 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-b.triggers:
			b.mu.Lock()
			b.fire()
		case <-tick.C:
			b.mu.Lock()
		case <-b.closing:
			return
		}
		b.endEvents(b.isOver)
		b.mu.Unlock()
	}
}

func (b *box) pollTrigger() {
	select {
	case <-b.triggers:
		b.fire()
	default:
	}
}

// fire is an event from outside. It has the last seconds of every input, however long ago they were.
func (b *box) fire() {
	var now time.Duration
	if b.live {
		now = time.Since(b.epoch)
	}
	for _, t := range b.inputs {
		now = max(now, t.latest)
	}
	oldest := now
	for _, t := range b.inputs {
		if t.latest != never {
			oldest = min(oldest, t.latest)
		}
	}
	b.log.Info("triggered")
	b.occur(oldest-b.before, now, false)
}

// judge takes the trigger's next frame.
func (b *box) judge(at time.Duration, found bool) {
	if found {
		b.occur(at-b.before, at, b.found && at <= b.judged+event.Pause)
	}
	b.judged, b.found = at, found
}

// occur starts an event or extends the last, and hands the writer what the ring has of it.
func (b *box) occur(from, at time.Duration, unbroken bool) {
	var s *span
	if last := len(b.spans) - 1; last >= 0 && (unbroken || at <= b.spans[last].to) {
		s = b.spans[last]
		s.from, s.to = min(s.from, from), max(s.to, at+b.after)
	} else {
		if s = (&span{from, at + b.after, b.shared}); s.reel == nil {
			s.reel = newReel()
		}
		b.spans = append(b.spans, s)
		if slices.ContainsFunc(b.inputs, func(t *track) bool { return t.lost >= from }) {
			b.log.Warn("this event starts late, because its start did not fit in memory; raise max_memory, lower before, or set codec: jpeg", "max_memory", b.MaxMemory)
		}
	}
	known := len(b.orders.all())
	for _, t := range b.inputs {
		held := t.held()
		unsent := min(t.taken-s.reel.sent[t], uint64(len(held)))
		for _, e := range held[len(held)-int(unsent):] {
			if s.covers(e) {
				b.send(s.reel, e)
			}
		}
	}
	slices.SortStableFunc(b.orders.all()[known:], func(a, b order) int { return cmp.Compare(a.entry.at, b.entry.at) })
}

// isOver reports whether every input has passed an event's end, or has been waited for long enough.
func (b *box) isOver(s *span) bool {
	return b.live && time.Since(b.epoch) > s.to+triggerPatience ||
		!slices.ContainsFunc(b.inputs, func(t *track) bool { return t.latest <= s.to })
}

func (b *box) endEvents(over func(*span) bool) {
	for len(b.spans) > 0 && over(b.spans[0]) {
		if r := b.spans[0].reel; r != b.shared {
			b.orders.push(order{reel: r})
			wake.Up(b.work)
		}
		b.spans = slices.Delete(b.spans, 0, 1)
	}
}
