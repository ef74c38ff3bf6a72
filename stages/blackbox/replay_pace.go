package blackbox

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/internal/wake"
)

const (
	// A silence of all cameras is skipped when it is longer than this, and than three frames' time.
	longestSilence = 1500 * time.Millisecond
	// A frame that the graph asks for this long after it was due is dropped, as a camera's would be.
	longestDelay = 250 * time.Millisecond
	// Stamps that are this far apart are of different clocks.
	unrelatedStamps = 24 * time.Hour
)

// risingTimes keeps the distances between recorded times, except where they fail to rise.
type risingTimes struct {
	started     bool
	first       time.Time
	last, shift time.Duration
}

func (t *risingTimes) sinceFirst(at time.Time, period time.Duration) time.Duration {
	if !t.started {
		t.first = at
	}
	return t.next(at.Sub(t.first), period)
}

func (t *risingTimes) next(recorded, period time.Duration) time.Duration {
	const jitter, farthest = time.Second, 1 << 61 // 73 years, which keeps every sum in range
	at := min(max(recorded, -farthest), farthest) + t.shift
	switch {
	case !t.started:
	case at > farthest || at < t.last-jitter: // the clock was set
		t.shift, at = t.shift+t.last+period-at, t.last+period
	case at <= t.last:
		at = t.last + time.Microsecond
	}
	t.started, t.last = true, at
	return at
}

// pace is the clock that the real-time replays of one recording share. A source does not know its run,
// so those that open the recording before any has been asked for a second frame count as one run's.
type pace struct {
	path    string
	members []*pacer
	running bool
	// The moment zero of the recording, which is the first that a member gave, falls due at due.
	zero, due time.Time
}

// paces guards every pace and what its members share.
var paces struct {
	sync.Mutex
	all []*pace
}

// pacer is one replay's part in a pace.
type pacer struct {
	name  string
	pace  *pace
	wake  chan struct{}
	timer *time.Timer

	zero  time.Time   // as the pace's, unless its camera has another clock
	times risingTimes // from zero
	asked time.Time   // when Read was called
	gave  time.Time   // when its last frame was due; zero before the first

	next    time.Duration // the place of its next frame, from zero
	silence time.Duration // the longest that is normal for its camera
	placed  bool          // next is that of a frame that has yet to be given
	first   time.Duration // the place of its first
}

func joinPace(path, name string) *pacer {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	paces.Lock()
	defer paces.Unlock()
	i := slices.IndexFunc(paces.all, func(c *pace) bool {
		return c.path == path && !c.running && !slices.ContainsFunc(c.members, func(m *pacer) bool { return m.name == name })
	})
	if i < 0 {
		i, paces.all = len(paces.all), append(paces.all, &pace{path: path})
	}
	p := &pacer{name: name, pace: paces.all[i], wake: make(chan struct{}, 1), timer: time.NewTimer(0)}
	p.pace.members = append(p.pace.members, p)
	return p
}

// ask notes that a frame is wanted. The call for a second one shows that the run has its plan, and sets
// the clock going from the earliest first frame, so that planning costs no frames.
func (p *pacer) ask() {
	if p.asked = time.Now(); p.gave.IsZero() {
		return
	}
	paces.Lock()
	defer paces.Unlock()
	if c := p.pace; !c.running {
		earliest := p.first
		for _, m := range c.members {
			earliest = min(earliest, m.first)
		}
		c.running, c.due = true, time.Now().Add(-earliest)
	}
}

// place puts a frame on the clock. The lock must be held.
func (p *pacer) place(at time.Time, period time.Duration) {
	c := p.pace
	if c.due.IsZero() {
		c.zero, c.due = at, time.Now()
	}
	if !p.times.started {
		if p.zero = c.zero; at.Sub(c.zero).Abs() > unrelatedStamps {
			p.zero = at
		}
		p.first = at.Sub(p.zero)
	}
	p.next, p.silence, p.placed = p.times.next(at.Sub(p.zero), period), max(longestSilence, 3*period), true
	c.skipSilence()
}

// missed puts the next frame on the clock, and reports whether it is too late to give. Some frames are
// given however late, for a file that cannot be read as fast as it was recorded.
func (p *pacer) missed(at time.Time, period time.Duration) bool {
	paces.Lock()
	defer paces.Unlock()
	p.place(at, period)
	late := !p.gave.IsZero() && time.Since(p.pace.due.Add(p.next)) > max(longestDelay, 2*period)
	return late && time.Since(p.asked) < longestDelay
}

// skipSilence moves the clock on if no member has a frame for a long time.
func (c *pace) skipSilence() {
	if !c.running || len(c.members) == 0 {
		return
	}
	earliest, longest := c.members[0].next, time.Duration(0)
	for _, m := range c.members {
		if !m.placed {
			return
		}
		earliest, longest = min(earliest, m.next), max(longest, m.silence)
	}
	const pause = 100 * time.Millisecond
	if wait := time.Until(c.due.Add(earliest)); wait > longest {
		c.due = c.due.Add(pause - wait)
		for _, m := range c.members {
			wake.Up(m.wake)
		}
	}
}

// wait returns when the frame that was placed last is due. A first frame, which the plan waits for,
// comes soon in any case.
func (p *pacer) wait(ctx context.Context) (time.Time, error) {
	for {
		paces.Lock()
		due := p.pace.due.Add(p.next)
		if p.gave.IsZero() && due.Sub(p.asked).Abs() > longestDelay {
			due = p.asked.Add(min(max(due.Sub(p.asked), -longestDelay), longestDelay))
		}
		left := time.Until(due)
		if left <= 0 {
			p.placed = false
		}
		paces.Unlock()
		if left <= 0 {
			if !due.After(p.gave) {
				due = p.gave.Add(time.Microsecond)
			}
			p.gave = due
			return due, nil
		}
		p.timer.Reset(left)
		select {
		case <-p.timer.C:
		case <-p.wake:
		case <-ctx.Done():
			return due, ctx.Err()
		}
	}
}

func (p *pacer) leave() {
	paces.Lock()
	defer paces.Unlock()
	c := p.pace
	c.members = slices.DeleteFunc(c.members, func(m *pacer) bool { return m == p })
	if c.skipSilence(); len(c.members) == 0 {
		paces.all = slices.DeleteFunc(paces.all, func(other *pace) bool { return other == c })
	}
}
