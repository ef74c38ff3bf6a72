package pipeline

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/eglpipe/eglpipe/frame"
)

// execution is one plan at work, from its pools' making to its last frame.
type execution struct {
	*term
	layout *layout
	part   *part
	steps  []*step // those of one part
	wires  map[*link]*wire
	tasks  map[*step]*task
	pools  map[*place]*frame.Pool

	// planned ends when the sources must stop giving frames to this plan.
	planned  context.Context
	endPlan  context.CancelFunc
	outdated atomic.Bool // another plan must follow
	horizon  *horizon    // nil unless files are joined by time
}

// execute runs one part of a plan until its sources end or change, and reports whether it is outdated.
func (r *term) execute(l *layout, p *part) bool {
	e := &execution{term: r, layout: l, part: p, wires: map[*link]*wire{}, tasks: map[*step]*task{}, pools: map[*place]*frame.Pool{}}
	e.steps = slices.DeleteFunc(slices.Clone(l.steps), func(s *step) bool { return !p.has[s.node] })
	e.planned, e.endPlan = context.WithCancel(r.reading)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer e.endPlan()
	watching.Go(func() {
		if p.awaitStart(e.planned) {
			e.endPlan()
		}
	})
	chains := e.build()
	defer e.openPeepholes()()
	var release func()
	e.horizon, release = e.newHorizon()
	defer release()
	defer context.AfterFunc(r.work, func() {
		for _, c := range chains {
			c.inbox.abort()
		}
	})()

	// Workers start before the pools are made, because a display makes its own images.
	var started, finished sync.WaitGroup
	pooled := make(chan struct{})
	started.Add(len(chains))
	for _, c := range chains {
		finished.Go(func() { c.run(started.Done, pooled) })
	}
	started.Wait()
	e.makePools()
	close(pooled)
	finished.Wait()

	for _, c := range chains {
		c.inbox.empty()
	}
	for p, pool := range e.pools {
		switch err, owner := pool.Close(), e.ownerOf(p); {
		case err == nil || owner.isDown():
		case owner != nil && owner.policy(err) != StopOnError:
			owner.goDown(err)
		default:
			r.record(err)
		}
	}
	for _, t := range e.tasks {
		if t.isDown() { // and has waited for its pools to go first
			_ = t.closeKept()
		}
		r.watches.remove(t.watch)
	}
	return e.outdated.Load()
}

// planAgain lets the frames on their way arrive, and has a new plan made.
func (e *execution) planAgain() {
	e.outdated.Store(true)
	e.endPlan()
}

func (e *execution) build() []*chain {
	gates := newGates(e.steps)
	var chains []*chain
	for _, steps := range e.layout.chains {
		if !slices.Contains(e.steps, steps[0]) {
			continue
		}
		c := &chain{execution: e}
		for _, s := range steps {
			t := &task{step: s, chain: c, counts: e.counts[s.node], inputs: make([]*frame.Frame, len(s.in))}
			if t.watch, t.frameDue = e.watches.add(s.node, &t.counts.health), s.deadline(); !s.inserted {
				t.counts.worker.Store(nil)
			}
			for _, k := range s.in {
				e.wires[k] = newWire(k, t, gates)
				t.wires = append(t.wires, e.wires[k])
			}
			for _, fused := range s.fused {
				t.fusedCounts = append(t.fusedCounts, e.counts[fused.node])
				e.counts[fused.node].worker.Store(&t.counts.health)
				e.counts[fused.node].health.move(Waiting, Running)
			}
			e.tasks[s], c.tasks = t, append(c.tasks, t)
		}
		c.inbox = newInbox(c.tasks[0], gates[steps[0]])
		chains = append(chains, c)
	}
	for s, t := range e.tasks {
		t.outlet = newOutlet(e, s)
	}
	e.layTrails()
	e.traceChains(chains)
	return chains
}
