package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// patience is how long parts that are ready wait for the others. Within it, a graph that
// cannot be planned is refused before any frame has moved.
const patience = 3 * time.Second

// part is a set of stages that edges connect. Each part starts, and is planned again, on
// its own, so that one source's silence or new format holds up no other.
type part struct {
	has     map[*Node]bool
	taps    []*tap
	opened  chan struct{} // closed when every tap's open has returned
	tried   chan struct{} // closed when each has opened, or failed once
	news    chan struct{} // has a token once a tap has opened
	running atomic.Int32  // taps that have not failed
}

func (r *term) parts() []*part {
	partOf := map[string]*part{}
	var parts []*part
	for _, n := range r.graph.inOrder() {
		p := &part{has: map[*Node]bool{n: true}, opened: make(chan struct{}), tried: make(chan struct{}), news: make(chan struct{}, 1)}
		if t := r.taps[n]; t != nil {
			p.taps = append(p.taps, t)
		}
		for _, e := range n.from {
			if other := partOf[e.Stage]; other != p {
				parts, p.taps = slices.DeleteFunc(parts, func(q *part) bool { return q == other }), append(p.taps, other.taps...)
				for member := range other.has {
					p.has[member], partOf[member.name] = true, p
				}
			}
		}
		partOf[n.name], parts = p, append(parts, p)
	}
	return parts
}

func (r *term) runParts() {
	var running sync.WaitGroup
	defer running.Wait()
	parts := r.parts()
	for _, p := range parts {
		r.open(p, &running)
	}
	var ready []*part
	if !r.reloaded { // else nothing is worth keeping a part from its frames for
		ready = r.await(parts)
	}
	var first *layout
	if len(ready) > 0 && r.reading.Err() == nil {
		var err error
		if first, err = r.replan(ready...); err != nil {
			r.record(err)
			r.wind()
			r.abort()
			return
		}
	}
	for _, p := range parts {
		l := first
		if !slices.Contains(ready, p) {
			l = nil
		}
		running.Go(func() {
			r.runPart(p, l)
			r.closePart(p)
		})
	}
}

// open starts on the first frame of each of a part's sources that has given none.
func (r *term) open(p *part, running *sync.WaitGroup) {
	var opening, trying sync.WaitGroup
	p.running.Store(int32(len(p.taps)))
	trying.Add(len(p.taps))
	for _, t := range p.taps {
		tried := sync.OnceFunc(trying.Done)
		t.line.serve(r, t.node, tried)
		opening.Go(func() {
			defer tried()
			if !t.opened.Load() && !t.failed.Load() {
				r.openTap(t)
			}
			select {
			case p.news <- struct{}{}:
			default:
			}
		})
	}
	running.Go(func() {
		trying.Wait()
		close(p.tried)
		opening.Wait()
		close(p.opened)
	})
}

func (r *term) openTap(t *tap) {
	switch err := t.open(r.reading, t.line); {
	case err == nil:
	case r.reading.Err() == nil && t.line.policy(err) == DisableOnError:
		t.failed.Store(true)
		r.outlive(t.node, err, DisableOnError, 0)
	case r.reading.Err() == nil:
		t.failed.Store(true)
		r.fail(t.node, err)
	case r.work.Err() == nil && !r.passing.Load():
		t.line.env.Log.Warn("it gave no frame before the run was stopped")
	}
}

// await returns the parts whose sources open in time, and names the sources that do not.
func (r *term) await(parts []*part) (ready []*part) {
	deadline := time.Now().Add(patience)
	for _, p := range parts {
		select {
		case <-p.tried:
		case <-time.After(time.Until(deadline)):
		}
	}
	for _, p := range parts {
		for _, t := range p.taps {
			if r.counts[t.node].health.is(Waiting) && r.reading.Err() == nil {
				r.options.Log.Warn("still waiting for its first frame", "stage", t.node.name)
			}
		}
		if p.canStart() {
			ready = append(ready, p)
		}
	}
	return ready
}

// canStart reports whether a plan is worth making for the sources that have opened since the
// last. Live ones need not wait for the rest; a file would lose the frames that it gave meanwhile.
func (p *part) canStart() bool {
	var news, late, file bool
	for _, t := range p.taps {
		if !t.opened.Load() {
			late = late || !t.failed.Load()
		} else if !t.planned {
			news, file = true, file || !t.opening.info.Live
		}
	}
	return news && (!late || !file)
}

// awaitStart waits until canStart, and reports false if ctx ends or no source is left to open.
func (p *part) awaitStart(ctx context.Context) bool {
	for !p.canStart() {
		select {
		case <-p.news:
		case <-p.opened:
			return p.canStart()
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// runPart runs a part to its end, starting with the given layout if there is one.
func (r *term) runPart(p *part, l *layout) {
	for changed := l != nil; (changed || p.awaitStart(r.reading)) && r.reading.Err() == nil; l = nil {
		if l == nil {
			var err error
			if l, err = r.replan(p); err != nil {
				r.record(err)
				r.wind()
				return
			}
		}
		changed = r.execute(l, p)
	}
}

// closePart tells other processes at once that a part has ended. Its sources go first, so that
// none refills a buffer that is lent to one. Windows and files stay until the run ends.
func (r *term) closePart(p *part) {
	if <-p.opened; r.passing.Load() && r.reading.Err() != nil {
		return // the next term may have them
	}
	for _, t := range p.taps {
		r.failOn(t.node, t.close())
	}
	for n := range p.has {
		if r.counts[n].health.move(Running, Ended); n.stage.Spec().Exports {
			r.failOn(n, r.closeKept(n))
		}
	}
}

// replan plans every part that has started, with the latest formats of the given ones.
func (r *term) replan(changed ...*part) (*layout, error) {
	r.planning.Lock()
	defer r.planning.Unlock()
	for _, p := range changed {
		for _, t := range p.taps {
			if t.opened.Load() {
				r.openings[t.node], t.planned = t.opening, true
			}
		}
	}
	l, problems := plan(r.graph, r.openings, r.machine, r.asleep()...)
	before := r.plan.Load()
	if problems != nil && before != nil {
		return nil, errors.Join(problems.Unwrap()...) // frames have flowed, so this is a failure
	} else if problems != nil {
		return nil, problems
	}
	p := l.report()
	for _, text := range p.Fallbacks {
		if before == nil || !slices.Contains(before.Fallbacks, text) {
			r.options.Log.Warn(text)
		}
	}
	r.plan.Store(p)
	return l, nil
}
