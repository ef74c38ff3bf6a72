package pipeline

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// A timing leaves its first frames out, then goes on for a time and a count, whichever is longer.
const (
	warmFrames  = 30
	timedFrames = 20
	timedFor    = 25 * time.Millisecond
)

// rehearsal is a copy of a graph that repeats one frame of each source, in lockstep, into
// sinks that have no effect.
type rehearsal struct {
	graph    *Graph
	machine  *Machine
	device   frame.Device
	openings map[*Node]opening
	stills   []*still
	arrivals int // at the sinks, for one frame of each source

	mu      sync.Mutex
	arrived int
	latest  time.Duration // of this frame's arrivals
	times   []time.Duration
	timing  time.Time // when the warm-up ended
}

func (g *Graph) rehearse(ctx context.Context) (_ *rehearsal, err error) {
	if err := g.Validate(); err != nil {
		return nil, err
	}
	r := &rehearsal{graph: &Graph{Backend: g.Backend, NoFuse: g.NoFuse}, openings: map[*Node]opening{}}
	for _, n := range g.nodes {
		r.graph.nodes = append(r.graph.nodes, r.twin(n))
	}
	r.machine, r.device = r.graph.survey()
	if err := g.checkStages(r.machine); err != nil {
		return nil, errors.Join(err, r.close())
	}
	if r.machine.GPU == nil {
		return nil, errors.Join(errors.New("only a GPU has choices to measure: "+r.machine.NoGPU), r.close())
	}
	for _, n := range r.graph.nodes {
		if _, ok := n.stage.(Source); !ok {
			continue
		}
		s := &still{}
		if s.opening, err = n.glimpse(ctx, g.sourceEnv(n, r.machine, r.device, slog.New(slog.DiscardHandler)), &s.frame); s.frame != nil {
			r.stills = append(r.stills, s)
		}
		if err != nil {
			return nil, errors.Join(n.blame(err), r.close())
		}
		s.opening.info.Live = false // so that joins go by the times below, which agree exactly
		n.stage, r.openings[n] = s, s.opening
	}
	return r, nil
}

// twin copies a stage, with edges that lose nothing and keep their queues.
func (r *rehearsal) twin(n *Node) *Node {
	twin := &Node{name: n.name, stage: n.stage, at: n.at, Recovery: Recovery{OnError: StopOnError}}
	for _, e := range n.from {
		e.MaxFPS, e.When, e.OnFull = 0, "", min(e.OnFull, WaitOnFull)
		if e.MaxAge > 0 {
			e.MaxAge = time.Hour
		}
		twin.from = append(twin.from, e)
	}
	if spec := n.stage.Spec(); spec.Rehearsal != nil {
		twin.stage = understudy{spec.Rehearsal, r, true}
	} else if spec.Sink {
		twin.stage = understudy{n.stage.(Operator), r, false}
	}
	return twin
}

// time returns the median time that the graph takes with its current tuning.
func (r *rehearsal) time(ctx context.Context) (time.Duration, error) {
	r.arrivals, r.arrived, r.latest, r.times = 0, 0, 0, nil
	for _, s := range r.stills {
		s.turn, s.time = make(chan struct{}, 1), 0
		s.turn <- struct{}{}
	}
	run := r.graph.start(ctx, Options{}, func(run *term) error {
		run.machine, run.device = r.machine, r.device
		l, problems := plan(r.graph, r.openings, r.machine)
		if problems != nil {
			return problems
		}
		for _, s := range l.steps {
			if s.isSink() && s.contract.Join == Each {
				r.arrivals += len(s.in)
			} else if s.isSink() {
				r.arrivals++
			}
		}
		if r.arrivals == 0 {
			return errors.New("the graph has no sink to time frames at; add a discard stage")
		}
		return nil
	})
	if err := run.Wait(); err != nil {
		return 0, err
	}
	if len(r.times) < warmFrames+timedFrames {
		return 0, errors.New("a stage stopped the run")
	}
	timed := r.times[warmFrames:]
	slices.Sort(timed)
	return timed[len(timed)/2], nil
}

// arrive counts a frame at a sink. The last arrival lets the sources go on.
func (r *rehearsal) arrive(f *frame.Frame) {
	age := time.Since(f.Captured)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest = max(r.latest, age)
	if r.arrived++; r.arrived < r.arrivals {
		return
	}
	r.times, r.arrived, r.latest = append(r.times, r.latest), 0, 0
	if len(r.times) == warmFrames {
		r.timing = time.Now()
	}
	enough := len(r.times) >= warmFrames+timedFrames && time.Since(r.timing) >= timedFor
	for _, s := range r.stills {
		if enough {
			close(s.turn)
		} else {
			s.turn <- struct{}{}
		}
	}
}

func (r *rehearsal) close() error {
	for _, s := range r.stills {
		s.frame.Release()
	}
	if r.device == nil {
		return nil
	}
	return r.device.Close()
}

// still is a source that lends one real frame again at each turn.
type still struct {
	opening opening
	frame   *frame.Frame
	turn    chan struct{}
	time    time.Duration
}

func (*still) Spec() Spec                                         { return Spec{Type: "still"} }
func (s *still) Open(context.Context, *SourceEnv) (Reader, error) { return s, nil }
func (s *still) Info() SourceInfo                                 { return s.opening.info }
func (*still) Progress() Progress                                 { return Progress{} }
func (*still) Close() error                                       { return nil }

func (s *still) Read(ctx context.Context) (*frame.Frame, error) {
	select {
	case _, more := <-s.turn:
		if !more {
			return nil, io.EOF
		}
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	f := frame.Borrow(func(*frame.Frame) {})
	f.Format, f.Buffer, f.Captured = s.frame.Format, s.frame.Buffer, time.Now()
	f.Time, s.time = s.time, s.time+time.Hour
	return f.Retain(), nil
}
