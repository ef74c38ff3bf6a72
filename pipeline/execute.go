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
	"github.com/eglpipe/eglpipe/internal/driver"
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

// ownerOf returns the task whose worker makes a place's buffers, or nil if none does.
func (e *execution) ownerOf(p *place) *task {
	if p.image != nil && p.image.access == onGL {
		return e.tasks[p.image.to]
	}
	for s, t := range e.tasks {
		if p.drawn != frame.AutoVia && slices.Contains(s.places, p) {
			return t
		}
	}
	return nil
}

func (t *task) isDown() bool { return t != nil && t.down.Load() }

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

func (e *execution) makePools() {
	for _, s := range e.steps {
		for _, p := range s.pooled() {
			if e.work.Err() != nil || e.planned.Err() != nil { // so no frame will come
				return
			}
			pool, err := frame.NewPool(s.feed.Format, p.frames(), e.allocator(s, p))
			if err != nil {
				if owner := e.ownerOf(p); owner != nil && owner.policy(err) != StopOnError {
					owner.goDown(err)
				} else {
					e.fail(s.node, fmt.Errorf("%w; make its frames smaller or its readers' queues shorter", err))
				}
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
			return e.tasks[s].worker.(driver.TargetAllocator).AllocTarget(f, p.arrays)
		case p.image != nil && p.image.access == onGL:
			return e.tasks[p.image.to].worker.(driver.ImageAllocator).AllocImage(f, p.arrays)
		case p.image != nil:
			return e.device.(driver.Sharer).AllocImage(f)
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
		f, err := e.read(t, tap)
		if err != nil {
			e.endOfReading(tap, err)
			return
		}
		f.View = t.feed.View
		t.announce(f)
		t.peek(f)
		read := e.now()
		captured := f.Captured.Sub(e.epoch)
		t.trace.begin(f)
		t.chain.owed = newReceipt(tap.line.present(), f)
		copying, err := t.outlet.send(e.work, f)
		t.trace.end(f)
		f.Release()
		if err != nil {
			e.fail(t.node, err)
			return
		}
		t.chain.pay()
		t.counts.count(read, read+copying, captured)
		t.counts.copies.Add(uint64(t.source.Copies))
		tap.ended = tap.next == e.options.Frames
	}
}

func (e *execution) read(t *task, tap *tap) (*frame.Frame, error) {
	if e.horizon != nil && !t.feed.Live {
		return e.horizon.read(tap)
	}
	return tap.read(e.planned)
}

func (e *execution) endOfReading(t *tap, err error) {
	switch {
	case errors.Is(err, errNewFormat):
		e.options.Log.Info("the format is now "+t.opening.format.String(), "stage", t.node.name)
		e.planAgain()
	case errors.Is(err, io.EOF):
		t.ended = true
		e.counts[t.node].health.set(Ended)
	case e.planned.Err() != nil && errors.Is(err, e.planned.Err()):
	case t.line.policy(err) == DisableOnError:
		t.ended = true
		t.failed.Store(true)
		e.part.running.Add(-1)
		e.outlive(t.node, err, DisableOnError, 0)
	case e.brokeDevice(err):
		e.fail(t.node, err)
	default:
		t.failed.Store(true)
		if t.ended = true; e.part.running.Add(-1) > 0 && t.node.OnError == AutoOnError && e.tolerates(t.node) {
			e.spared.CompareAndSwap(nil, t.node.blame(err))
			e.outlive(t.node, err, DisableOnError, 0)
		} else { // the frames before a cut are still delivered
			e.record(t.node.blame(err))
			e.wind()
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
