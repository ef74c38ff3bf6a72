package pipeline

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eglpipe/eglpipe/internal/driver"
)

// The waits before a restart double from the first to the longest. A source's stay short,
// because asking for a camera costs little and every moment without it is blind.
const (
	firstDelay         = 100 * time.Millisecond
	longestSourceDelay = 800 * time.Millisecond
	longestStageDelay  = 3200 * time.Millisecond
	// steadyAfter is how long a stage must work for its next failure to count as its first.
	steadyAfter = 5 * time.Second
)

// health is how a stage fares. It lasts through every plan.
type health struct {
	state  atomic.Uint32
	worked atomic.Bool // with its present settings
	asleep atomic.Bool // plans leave its work out
	late   atomic.Pointer[State]

	mu        sync.Mutex
	errors    uint64
	latest    string
	delay     time.Duration
	due       time.Time // of the next try
	recovered time.Time
}

func (h *health) is(s State) bool { return State(h.state.Load()) == s }
func (h *health) set(s State)     { h.state.Store(uint32(s)) }

// move changes the state if it is from.
func (h *health) move(from, to State) bool { return h.state.CompareAndSwap(uint32(from), uint32(to)) }

// reset is for a stage that is to be opened afresh.
func (h *health) reset() {
	h.set(Waiting)
	h.worked.Store(false)
	h.asleep.Store(false)
}

func (h *health) report(s *StageStats) {
	if s.State = State(h.state.Load()); s.State != Disabled {
		if late := h.late.Load(); late != nil {
			s.State = *late
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	s.Errors, s.Error = h.errors, h.latest
}

// failed records a failure, and reports whether it is news: a retry that fails as the last did is none.
func (h *health) failed(text string, next State, longestDelay time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	retry := h.is(Restarting)
	if !retry && time.Since(h.recovered) > steadyAfter {
		h.delay = 0
	}
	news := !retry || text != h.latest
	h.delay = min(max(2*h.delay, firstDelay), longestDelay)
	h.errors, h.latest, h.due = h.errors+1, text, time.Now().Add(h.delay)
	h.set(next)
	return news
}

func (h *health) untilDue() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Until(h.due)
}

// succeeded records a frame, and reports whether it is the first after a failure.
func (h *health) succeeded() bool {
	if h.is(Running) && h.worked.Load() {
		return false
	}
	h.worked.Store(true)
	if h.move(Waiting, Running) || !h.move(Restarting, Running) {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.recovered = time.Now()
	return true
}

// policy says what a stage's failure does. With byDefault, auto means restart.
func (r *term) policy(n *Node, err error, byDefault bool) OnError {
	_, wrongKey := errors.AsType[*KeyError](err)
	switch {
	case r.work.Err() != nil || r.brokeDevice(err):
		return StopOnError
	case n.OnError != AutoOnError:
		return n.OnError
	case byDefault && (!wrongKey || r.counts[n].health.worked.Load()):
		return RestartOnError
	}
	return StopOnError
}

func (r *term) brokeDevice(err error) bool {
	witness, ok := r.device.(driver.Witness)
	return ok && witness.Faulted(err)
}

// outlive records and logs a failure that does not stop the run, unless nothing is left to run.
func (r *term) outlive(n *Node, err error, policy OnError, longestDelay time.Duration) {
	next, outlook := Restarting, "; trying again"
	if policy == DisableOnError {
		next, outlook = Disabled, "; the rest goes on without it"
	} else if r.stopping.Err() != nil {
		outlook = ""
	}
	text := n.blame(err).Err.Error()
	news := r.counts[n].health.failed(text, next, longestDelay)
	if next == Disabled && r.allDisabled() {
		r.fail(n, err)
	} else if news {
		n.logger(r.options.Log).Error(text + outlook)
	}
}

// allDisabled reports whether frames can reach the end of no branch.
func (r *term) allDisabled() bool {
	dead, read := map[string]bool{}, map[string]bool{}
	order := r.graph.inOrder()
	for _, n := range order {
		fed, starved := len(n.from) == 0, false
		for i, e := range n.from {
			optional := n.stage.Spec().Partial || r.counts[n].inputs[i].optional.Load()
			fed, starved, read[e.Stage] = fed || !dead[e.Stage], starved || dead[e.Stage] && !optional, true
		}
		dead[n.name] = !fed || starved || r.counts[n].health.is(Disabled)
	}
	return !slices.ContainsFunc(order, func(n *Node) bool { return !read[n.name] && !dead[n.name] })
}
