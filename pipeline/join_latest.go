package pipeline

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

const (
	assumedFPS = 30
	// firstWait is how long a plan's first output waits for every input.
	firstWait = 250 * time.Millisecond
	never     = time.Duration(math.MaxInt64)
)

// latest is the state of a join that takes the latest frame of each input, or that goes by time
// and can do without some. Its inbox's lock guards it.
type latest struct {
	*inbox
	held    []queued        // with a reference each
	spent   []*frame.Frame  // replaced, and to be released without the lock
	heard   []time.Duration // by time: when each input's last frame came
	alarm   *time.Timer
	first   time.Duration // when the plan's first frame came; later ones may replace it in its queue
	started bool
	lapsed  bool // an input has been lost since the last output
}

func newLatest(b *inbox) *latest {
	n := len(b.task.wires)
	return &latest{
		inbox: b, held: make([]queued, n), heard: slices.Repeat([]time.Duration{b.task.chain.now()}, n),
		alarm: time.AfterFunc(never, b.wake), first: never,
	}
}

// periodOf is the time from one frame to the next at a rate, which may be unknown.
func periodOf(fps float64) time.Duration {
	return time.Duration(float64(time.Second) / cmp.Or(fps, assumedFPS))
}

func (w *wire) period() time.Duration { return periodOf(w.from.feed.FPS) }

// patience is how long a live wire may be silent before its input counts as lost.
func (w *wire) patience() time.Duration {
	gap := w.period()
	for k := w.link; k != nil; k = k.from.numberedBy() {
		if k.ask.MaxFPS > 0 {
			gap = max(gap, time.Duration(float64(time.Second)/max(k.ask.MaxFPS, 1e-6)))
		}
	}
	return max(cmp.Or(w.to.contract.Timeout, time.Second), 3*gap)
}

func (w *wire) isLive() bool { return w.from.feed.Live && !w.ended() }

// takeReady sets the inputs if an output is due, and otherwise the alarm for when one may be.
func (j *latest) takeReady() bool {
	wires, now := j.task.wires, j.task.chain.now()
	if j.task.contract.Join == ByTime {
		return j.takeMatchedOrLost(now)
	}
	next := j.expire(now)
	var ready bool
	switch {
	case !j.task.contract.NewSource:
		ready = j.follow()
	case slices.ContainsFunc(wires, (*wire).isLive):
		due := j.due()
		if ready, next = due <= now, min(next, due); ready {
			j.advanceAll(never)
		}
	default:
		ready = j.merge()
	}
	if !ready {
		j.alarm.Reset(next - now)
		return false
	}
	for i, h := range j.held {
		if h.frame != nil {
			j.task.inputs[i] = h.frame.Retain()
		}
	}
	j.started, j.lapsed, j.taken = true, false, now
	j.countSkew()
	return true
}

// expire lets go of the frames of live inputs that have ended or fallen silent, and returns
// when the next would be.
func (j *latest) expire(now time.Duration) time.Duration {
	next := never
	for i, w := range j.task.wires {
		if j.held[i].frame == nil || !w.from.feed.Live || w.first() != nil {
			continue
		}
		// An input that ends with the others is not lost, so that counts from its last frame too.
		if limit := j.held[i].since + w.patience(); limit > now {
			next = min(next, limit)
		} else {
			j.hold(i, queued{})
			j.lapsed = true
		}
	}
	return next
}

func (j *latest) hold(i int, q queued) {
	if f := j.held[i].frame; f != nil {
		j.spent = append(j.spent, f)
	}
	j.held[i] = q
}

// advance takes a wire's first frame, if that is no later than a time.
func (j *latest) advance(i int, limit time.Duration) bool {
	w := j.task.wires[i]
	if f := w.ready(); f == nil || fileTime(f) > limit {
		return false
	}
	since := w.waiting[0].since
	j.hold(i, queued{frame: j.takeFrom(i), since: since})
	w.counts.frames.Add(1)
	j.room.Broadcast()
	return true
}

func (j *latest) advanceAll(limit time.Duration) {
	for i := range j.held {
		j.advance(i, limit)
	}
}

// due is when live inputs make their next output: once all that are expected have come, and
// before the first of them would be replaced.
func (j *latest) due() time.Duration {
	oldest, period := never, never
	for _, w := range j.task.wires {
		if w.isLive() {
			if period = min(period, w.period()); w.ready() != nil {
				oldest = min(oldest, w.waiting[0].since)
			}
		}
	}
	if oldest == never && j.lapsed {
		return 0
	} else if oldest == never {
		return never
	}
	j.first = min(j.first, oldest)
	for i, w := range j.task.wires {
		switch h := j.held[i]; {
		case w.ready() != nil || w.ended():
		case !j.started:
			return j.first + firstWait
		case w.isLive() && h.frame != nil && (h.since+w.period()-oldest).Abs() < period:
			return oldest + period*9/10
		}
	}
	return oldest
}

// merge makes an output for each time at which any file has a frame.
func (j *latest) merge() bool {
	first, period := never, never
	for _, w := range j.task.wires {
		if f := w.first(); f != nil {
			first = min(first, fileTime(f))
		}
		period = min(period, w.period())
	}
	if first == never {
		return false
	}
	limit := first + period/2
	for _, w := range j.task.wires {
		if f := w.first(); f == nil && !w.hasGiven(first) || f != nil && fileTime(f) <= limit && w.ready() == nil {
			return false
		}
	}
	j.advanceAll(limit)
	return true
}

// hasGiven reports whether a file's wire has no frame up to a time left to give. The verdict on
// a later frame is not waited for, because the stage that gives it may be waiting for this join.
func (w *wire) hasGiven(t time.Duration) bool {
	if f := w.first(); f != nil {
		return fileTime(f) > t
	}
	if w.closed || w.own == nil {
		return true
	}
	reached, ok := w.own.reached()
	return ok && reached >= t
}

// follow makes an output for each frame of the first input. A file beside a file is brought
// up to that frame's time; any other input gives its next frame, if it has one.
func (j *latest) follow() bool {
	lead := j.task.wires[0]
	at, known := time.Duration(0), false
	if f := lead.first(); f != nil {
		at, known = fileTime(f), true
	} else if lead.closed {
		at, known = never, true
	} else if lead.own != nil {
		at, known = lead.own.reached()
	}
	ready := lead.ready() != nil
	for i, w := range j.task.wires {
		if inStep := lead.own != nil && w.own != nil; i > 0 && known && (inStep || at == never) {
			for j.advance(i, at) {
			}
			ready = ready && w.hasGiven(at)
		} else if i > 0 && w.from.feed.Live && w.onFull == WaitOnFull {
			for j.advance(i, never) { // or its writer would hold up the source of the first input
			}
		}
	}
	if !ready {
		return false
	}
	for i, w := range j.task.wires {
		if i == 0 || lead.own == nil || w.own == nil {
			j.advance(i, never)
		}
	}
	return true
}

// releaseSpent needs the lock not to be held, because a release may wait for the GPU.
func (j *latest) releaseSpent() {
	for _, f := range j.spent {
		f.Release()
	}
	j.spent = j.spent[:0]
}

func (j *latest) close() {
	j.alarm.Stop()
	for i := range j.held {
		j.hold(i, queued{})
	}
	j.releaseSpent()
}
