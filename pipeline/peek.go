package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// ErrNoPicture is wrapped by the error of a [Run.Peek] at a stage that has nothing to show.
var ErrNoPicture = errors.New("no picture")

var errPlanEnded = errors.New("the plan has ended")

// Peek returns a copy, in host memory, of the next frame that a stage puts out, or that a sink
// gets on its first input. It has no Packets. The caller may keep it; Release lets a later Peek
// use its storage.
//
// It waits, also through restarts and new plans, until ctx ends. The stage's thread makes or
// enqueues one copy, and keeps none of its frames any longer. A stage that has been fused away is
// worked out from its input, on another thread. [StageStats.PeekCopies] counts every copy.
func (r *Run) Peek(ctx context.Context, stage string) (*frame.Frame, error) {
	for {
		hole, news := r.peepholes.find(stage)
		t := r.current.Load()
		n, err := t.graph.find(stage)
		if err != nil {
			return nil, err
		}
		if t.counts[n].health.is(Disabled) {
			return nil, r.whyNoPicture(stage, nil)
		}
		if hole != nil {
			f, err := hole.look(ctx)
			if cause := ctx.Err(); cause != nil && errors.Is(err, cause) {
				return nil, r.whyNoPicture(stage, cause)
			} else if !errors.Is(err, errPlanEnded) {
				return f, err
			}
		} else if t.counts[n].health.is(Ended) && !t.passing.Load() {
			return nil, r.whyNoPicture(stage, nil)
		}
		select {
		case <-news:
		case <-time.After(round): // a reload need not be followed by a plan
		case <-r.done:
			return nil, fmt.Errorf("%w: the run has ended", ErrNoPicture)
		case <-ctx.Done():
			return nil, r.whyNoPicture(stage, ctx.Err())
		}
	}
}

// whyNoPicture explains a stage's silence. If a wait was cut short, the error also wraps its cause.
func (r *Run) whyNoPicture(stage string, cause error) error {
	s := r.Stats().Stages[stage]
	why := stage + " is " + s.State.String()
	switch s.State {
	case Running:
		why = "no frame has come to " + stage
		if _, ok := r.Graph().Stage(stage).(Source); ok {
			why = stage + " has given no frame"
		}
	case Ended:
		why = stage + " has ended"
	}
	if s.State != Running && s.Error != "" {
		why += ": " + s.Error
	}
	return noPicture{why, cause}
}

type noPicture struct {
	why   string
	cause error
}

func (e noPicture) Error() string { return ErrNoPicture.Error() + ": " + e.why }

func (e noPicture) Is(target error) bool { return target == ErrNoPicture }

func (e noPicture) Unwrap() error { return e.cause }

// peepholes are those of the plans at work, by their stage's name.
type peepholes struct {
	mu   sync.Mutex
	of   map[string]*peephole
	news bulletin // of each change
}

func (p *peepholes) find(stage string) (*peephole, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.of[stage], p.news.next()
}

// replace removes a peephole, if it is still there, or adds one.
func (p *peepholes) replace(stage string, old, with *peephole) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.of == nil {
		p.of = map[string]*peephole{}
	}
	if with != nil {
		p.of[stage] = with
	} else if p.of[stage] == old {
		delete(p.of, stage)
	}
	p.news.announce()
}

// openPeepholes lets [Run.Peek] reach the stages of a plan, from before its chains start until
// the returned function is called after their end.
func (e *execution) openPeepholes() (closeAll func()) {
	var holes []*peephole
	for _, s := range e.steps {
		for _, h := range e.peepholesOf(s) {
			h.task.peeks.holes = append(h.task.peeks.holes, h)
			holes = append(holes, h)
			e.peepholes.replace(h.node.name, nil, h)
		}
	}
	return func() {
		for _, h := range holes {
			e.peepholes.replace(h.node.name, h, nil)
			h.close()
		}
	}
}

// peepholesOf settles where the picture of each stage in a step is to be had.
func (e *execution) peepholesOf(s *step) (holes []*peephole) {
	t := e.tasks[s]
	switch {
	case s.inserted:
		return nil
	case s.isSink():
		k := s.in[0]
		if k.place.onlyGL() || k.place.image != nil && !k.place.arrays {
			// Only GL can read that texture, so the pixels are taken on their way into it.
			return []*peephole{newPeephole(t.node, t.counts, e.tasks[k.from], nil)}
		}
		return []*peephole{newPeephole(t.node, t.counts, t, k)}
	case len(s.unfused) == 0:
		return []*peephole{newPeephole(t.node, t.counts, t, nil)}
	}
	counts := append([]*stageCounts{t.counts}, t.fusedCounts...)
	for i, part := range s.unfused {
		if part.inserted {
			continue
		}
		h := newPeephole(part.node, counts[len(holes)], t, nil)
		if i < len(s.unfused)-1 {
			h.input, h.unfused = s.in[0], s.unfused[:i+1]
		}
		holes = append(holes, h)
	}
	return holes
}
