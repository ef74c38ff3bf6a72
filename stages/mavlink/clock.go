package mavlink

import (
	"math"
	"time"

	"github.com/eglpipe/eglpipe/internal/monotonic"
)

// micros counts from the start of the monotonic clock, so the offset that an autopilot has learnt
// stays right when this process starts again.
func micros(t time.Time) uint64 { return uint64(max(t.Sub(monotonic.Zero()), 0).Microseconds()) }

const (
	// wrap is when an autopilot's milliseconds start again, which then passes for a reboot.
	wrap = (math.MaxUint32 + 1) * time.Millisecond
	// drift is the time in which two crystals may part by one of its units.
	drift = 5000
	// trustFor is how long an answer to TIMESYNC is used, when no other follows.
	trustFor = 10 * time.Second
	window   = 2 * time.Second
)

// clock finds when the autopilot booted, on our clock.
type clock struct {
	// From the best answer to TIMESYNC.
	boot, learnt, answered time.Time
	doubt                  time.Duration

	// Without one, the message that came quickest, in this window or the last, is taken to have taken no time.
	bounds [2]time.Time
	opened time.Time
}

// sync takes an answer that the autopilot gave at its uptime, between two times of ours.
func (c *clock) sync(asked, arrived time.Time, uptime time.Duration) {
	doubt := arrived.Sub(asked) / 2
	boot, old := asked.Add(doubt-uptime), c.doubt+arrived.Sub(c.learnt)/drift
	if !c.synced(arrived) || doubt <= old || boot.Sub(c.boot).Abs() > doubt+old {
		c.boot, c.learnt, c.doubt = boot, arrived, doubt
	}
	c.answered = arrived
}

func (c *clock) synced(now time.Time) bool {
	return !c.answered.IsZero() && now.Sub(c.answered) < trustFor
}

// local returns our time for the uptime in a message, which is never after its arrival.
func (c *clock) local(uptime time.Duration, arrived time.Time) time.Time {
	bound := arrived.Add(-uptime)
	switch age := arrived.Sub(c.opened); {
	case age >= 2*window:
		c.bounds, c.opened = [2]time.Time{bound, bound}, arrived
	case age >= window:
		c.bounds, c.opened = [2]time.Time{bound, c.bounds[0]}, arrived
	}
	c.bounds[0] = earlier(c.bounds[0], bound)
	if c.synced(arrived) {
		return earlier(c.boot, bound).Add(uptime)
	}
	return earlier(c.bounds[0], c.bounds[1]).Add(uptime)
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
