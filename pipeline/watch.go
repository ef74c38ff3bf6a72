package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A watch counts rounds, not time, so that a process that was suspended blames nobody.
	round = 100 * time.Millisecond
	// grace is how long a call may go on after its context has ended.
	grace = 3 * time.Second
)

var errLate = errors.New("its watchdog has run out")

// watch times the calls into one stage. It costs their goroutine no clock and no timer.
type watch struct {
	node   *Node
	health *health

	turn   atomic.Uint64 // odd during a call
	rule   atomic.Pointer[deadline]
	cancel atomic.Pointer[context.CancelCauseFunc]

	// The caller's.
	parent, ctx context.Context

	// The patrol's.
	seen      uint64
	waited    time.Duration
	abandoned time.Duration // the part of that since the run has wanted the call to end
	reported  bool
}

// deadline says how long a call may take.
type deadline struct {
	after time.Duration // 0 is for ever
	fails bool          // its context then ends; otherwise it is only reported
	stops bool          // so does the run, if the call ignores that
	quiet bool          // a source that has no frame is waiting, not hung
	what  string        // completes "it has been … for 5s"
}

// The limits of calls that no key sets. Starting may compile kernels, or wait for a keyframe.
var (
	starting = &deadline{after: 30 * time.Second, what: "starting"}
	closing  = &deadline{after: 10 * time.Second, what: "closing"}
)

// within returns the context for calls, which ends with parent or with a deadline that fails.
func (w *watch) within(parent context.Context) context.Context {
	if parent != w.parent || w.expired() {
		w.release()
		ctx, cancel := context.WithCancelCause(parent)
		w.parent, w.ctx = parent, ctx
		w.cancel.Store(&cancel)
	}
	return w.ctx
}

func (w *watch) expired() bool {
	return w.ctx != nil && w.ctx.Err() != nil && errors.Is(context.Cause(w.ctx), errLate)
}

func (w *watch) release() {
	if cancel := w.cancel.Swap(nil); cancel != nil {
		(*cancel)(nil)
	}
	w.parent, w.ctx = nil, nil
}

func (w *watch) enter(d *deadline) {
	if w.rule.Load() != d {
		w.rule.Store(d)
	}
	w.turn.Add(1)
}

func (w *watch) leave() { w.turn.Add(1) }

// during makes a call that has no context, and turns its panic into an error.
func (w *watch) during(d *deadline, call func() error) error {
	w.enter(d)
	defer w.leave()
	return safely(call)
}

// watches are those of a term's sources and of its tasks at work.
type watches struct {
	mu  sync.Mutex
	set map[*watch]struct{}
}

func (s *watches) add(n *Node, h *health) *watch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.set == nil {
		s.set = map[*watch]struct{}{}
	}
	w := &watch{node: n, health: h}
	s.set[w] = struct{}{}
	return w
}

func (s *watches) remove(w *watch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.set, w)
	w.forgive()
	w.release()
}

// underWay returns a test of whether the calls that stages are in now have returned. It leaves
// out the sources' waits for a frame.
func (s *watches) underWay() (returned func() bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	turns := map[*watch]uint64{}
	for w := range s.set {
		if turn := w.turn.Load(); turn%2 == 1 && !w.rule.Load().quiet {
			turns[w] = turn
		}
	}
	return func() bool {
		maps.DeleteFunc(turns, func(w *watch, turn uint64) bool { return w.turn.Load() != turn })
		return len(turns) == 0
	}
}

func (w *watch) forgive() {
	if w.reported {
		w.health.late.Store(nil)
	}
	w.waited, w.abandoned, w.reported = 0, 0, false
}

// patrol looks at the watches until the term has finished, or is stuck.
func (r *term) patrol(finished <-chan struct{}) {
	rounds := time.NewTicker(round)
	defer rounds.Stop()
	for !r.stuck.Load() {
		select {
		case <-finished:
			r.watches.clear()
			return
		case <-rounds.C:
		}
		r.watches.mu.Lock()
		for w := range r.watches.set {
			r.inspect(w)
		}
		r.watches.mu.Unlock()
	}
}

func (s *watches) clear() {
	for _, w := range slices.Collect(maps.Keys(s.set)) {
		s.remove(w)
	}
}

func (r *term) inspect(w *watch) {
	turn, d := w.turn.Load(), w.rule.Load()
	if turn != w.seen || turn%2 == 0 {
		if w.reported {
			w.node.logger(r.options.Log).Info("it has gone on")
		}
		w.seen = turn
		w.forgive()
		return
	}
	w.waited += round
	limit := d.after
	if d.fails {
		if cancel := w.cancel.Load(); cancel != nil && w.waited >= limit {
			(*cancel)(errLate)
		}
		limit += time.Second // the caller reports it, unless the call ignores its context
	}
	if d.after > 0 && w.waited >= limit && !w.reported {
		r.reportLate(w, d)
	}
	// A stage that hangs must not keep the run from ending. It is asked to return, and then left.
	aborted := r.work.Err() != nil
	if w.reported && (aborted || r.reading.Err() != nil) || aborted && d != starting && d != closing {
		if w.abandoned += round; w.abandoned >= grace {
			r.fail(w.node, w.hangs(d))
			r.stuck.Store(aborted || r.stuck.Load())
			w.abandoned = 0
		}
	}
}

func (r *term) reportLate(w *watch, d *deadline) {
	log, state := w.node.logger(r.options.Log), Hung
	if d.quiet && !d.fails {
		state = Waiting
		log.Warn(fmt.Sprintf("no frame has come for %v", w.waited))
	} else {
		log.Error(w.hangs(d).Error())
	}
	w.reported = true
	w.health.late.Store(&state)
	if d.stops {
		r.fail(w.node, w.hangs(d))
	}
}

// closeInTime watches a close when no patrol is left to. It gives up on one that is late, once
// patient has ended.
func (r *term) closeInTime(patient context.Context, n *Node, call func() error) error {
	closed := make(chan error, 1)
	go func() { closed <- call() }()
	select {
	case err := <-closed:
		return err
	case <-time.After(closing.after):
	}
	hang := (&watch{waited: closing.after}).hangs(closing)
	if patient.Err() == nil {
		n.logger(r.options.Log).Error(hang.Error())
	}
	select {
	case err := <-closed:
		return err
	case <-patient.Done():
		r.stuck.Store(true)
		return hang
	}
}

func (w *watch) hangs(d *deadline) error {
	return fmt.Errorf("it hangs, and has been %s for %v", d.what, w.waited)
}
