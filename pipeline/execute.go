package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/eglpipe/eglpipe/frame"
)

// execution is one plan at work, from its pools' making to its last frame.
type execution struct {
	*Run
	layout *layout
	part   *part
	steps  []*step // those of one part
	wires  map[*link]*wire
	tasks  map[*step]*task
	pools  map[*place]*frame.Pool

	// planned ends when the sources must stop giving frames to this plan.
	planned       context.Context
	endPlan       context.CancelFunc
	formatChanged atomic.Bool
}

// execute runs one part of a plan until its sources end or change, and reports whether one changed.
func (r *Run) execute(l *layout, p *part) bool {
	e := &execution{Run: r, layout: l, part: p, wires: map[*link]*wire{}, tasks: map[*step]*task{}, pools: map[*place]*frame.Pool{}}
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
	for _, pool := range e.pools {
		r.record(pool.Close())
	}
	return e.formatChanged.Load()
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
			for _, k := range s.in {
				e.wires[k] = newWire(k, t, gates)
				t.wires = append(t.wires, e.wires[k])
			}
			for _, fused := range s.fused {
				t.fusedCounts = append(t.fusedCounts, e.counts[fused.node])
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

func (e *execution) makePools() {
	for _, s := range e.steps {
		for _, p := range s.pooled() {
			if e.work.Err() != nil {
				return
			}
			pool, err := frame.NewPool(s.feed.Format, p.frames(), e.allocator(s, p))
			if err != nil {
				e.fail(s.node, fmt.Errorf("%w; make its frames smaller or its readers' queues shorter", err))
				return
			}
			e.pools[p] = pool
		}
	}
}

func (e *execution) allocator(s *step, p *place) func(frame.Format) (frame.Buffer, error) {
	align := s.rowAlign()
	return func(f frame.Format) (_ frame.Buffer, err error) {
		defer catch(&err)
		switch {
		case p.drawn != frame.AutoVia:
			return e.tasks[s].worker.(TargetAllocator).AllocTarget(f, p.arrays)
		case p.image != nil && p.image.access == OnGL:
			return e.tasks[p.image.to].worker.(ImageAllocator).AllocImage(f, p.arrays)
		case p.image != nil:
			return e.device.(frame.Sharer).AllocImage(f)
		case p.needsSharing():
			return frame.NewBuffer(f, p.memory, align, sharedAlloc(e.device))
		case p.memory == Host:
			return frame.NewBuffer(f, Host, align, frame.AllocHost)
		}
		return frame.NewBuffer(f, p.memory, align, e.device.Alloc)
	}
}

// pour is the loop of a source's chain.
func (e *execution) pour(t *task) {
	tap := e.taps[t.node]
	for !tap.ended {
		f, err := tap.read(e.planned)
		if err != nil {
			e.endOfReading(tap, err)
			return
		}
		f.View = t.feed.View
		t.announce(f)
		read := e.now()
		captured := f.Captured.Sub(e.epoch)
		t.trace.begin(f)
		copying, err := t.outlet.send(e.work, f)
		t.trace.end(f)
		f.Release()
		if err != nil {
			e.fail(t.node, err)
			return
		}
		t.counts.count(read, read+copying, captured)
		t.counts.copies.Add(uint64(t.source.Copies))
		tap.ended = tap.next == e.options.Frames
	}
}

func (e *execution) endOfReading(t *tap, err error) {
	switch {
	case errors.Is(err, errNewFormat):
		e.options.Log.Info("the format is now "+t.opening.format.String(), "stage", t.node.name)
		e.formatChanged.Store(true)
		e.endPlan()
	case errors.Is(err, io.EOF):
		t.ended = true
	case e.planned.Err() == nil || !errors.Is(err, e.planned.Err()):
		// The frames before a cut are still delivered.
		e.record(t.node.blame(err))
		if t.ended = true; e.part.running.Add(-1) > 0 && e.tolerates(t.node) {
			e.options.Log.Error(err.Error()+"; the other sources go on", "stage", t.node.name)
		} else {
			e.stop()
		}
	}
}

// tolerates reports whether a source is live, and feeds a stage that can do without it.
func (e *execution) tolerates(source *Node) bool {
	return slices.ContainsFunc(e.steps, func(s *step) bool {
		return s.node.stage.Spec().Partial && len(s.node.from) > 1 &&
			slices.ContainsFunc(s.in, func(k *link) bool { return k.from.feed.Live && k.from.feed.Source == source.name })
	})
}
