package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// Options bound a run. The zero value runs until the sources end.
type Options struct {
	Frames   uint64        // ends every source after this many frames
	Duration time.Duration // stops the run this long after its start, whether or not frames come
	Log      *slog.Logger  // nil discards
	// Trace, if set, is given a timeline for Perfetto, by a goroutine that no stage waits for. If it
	// is stuck when the run ends, one Write outlasts the run.
	Trace io.Writer
}

// Run is a graph at work. Its methods may be called from any goroutine.
type Run struct {
	graph   *Graph
	options Options
	epoch   time.Time // durations in the statistics count from it

	// Ending work abandons the frames on their way; ending reading lets them drain.
	work, reading context.Context
	abort, stop   context.CancelFunc

	trace   *tracer
	machine *Machine
	device  frame.Device
	taps    map[*Node]*tap
	kept    map[*Node]*io.Closer
	counts  map[*Node]*stageCounts

	surveyed atomic.Pointer[Machine] // machine, for other goroutines
	plan     atomic.Pointer[Plan]
	planning sync.Mutex        // guards openings
	openings map[*Node]opening // of the parts that have started

	mu   sync.Mutex
	err  error // the first failure, which the others follow from
	done chan struct{}
}

// Run runs the graph until its sources end and every frame has arrived.
func (g *Graph) Run(ctx context.Context) error { return g.Start(ctx, Options{}).Wait() }

// Start runs the graph in the background. If ctx ends, frames on their way are abandoned,
// every stage is closed, and the run fails with the context's error.
func (g *Graph) Start(ctx context.Context, o Options) *Run { return g.start(ctx, o, (*Run).run) }

func (g *Graph) start(ctx context.Context, o Options, body func(*Run) error) *Run {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	r := &Run{
		graph: g, options: o, epoch: time.Now(), done: make(chan struct{}),
		taps: map[*Node]*tap{}, kept: map[*Node]*io.Closer{}, counts: map[*Node]*stageCounts{},
		openings: map[*Node]opening{},
	}
	r.work, r.abort = context.WithCancel(ctx)
	reading, stop := context.WithCancelCause(r.work)
	r.reading, r.stop = reading, func() { stop(nil) }
	for _, n := range g.nodes {
		r.kept[n], r.counts[n] = new(io.Closer), &stageCounts{inputs: make([]edgeCounts, len(n.from))}
		if _, ok := n.stage.(Source); ok {
			r.taps[n] = &tap{node: n}
		}
	}
	go func() {
		defer close(r.done)
		defer r.abort()
		r.openTrace()
		defer r.closeTrace()
		if o.Duration > 0 {
			defer time.AfterFunc(o.Duration, func() { stop(context.DeadlineExceeded) }).Stop()
		}
		r.record(body(r))
		r.record(ctx.Err())
		r.close()
	}()
	return r
}

// Stop ends the sources. The frames on their way still arrive, and the run does not fail.
func (r *Run) Stop() { r.stop() }

// Done is closed once the run has ended and every stage is closed.
func (r *Run) Done() <-chan struct{} { return r.done }

// Wait waits for the end. It returns [Problems] if the graph could not be planned, and
// otherwise the first failure, which is an [*Error] if a stage is to blame.
func (r *Run) Wait() error {
	<-r.done
	return r.err
}

// Plan returns the current plan, which is nil until frames flow. It leaves out any part of
// the graph that still waits for a source.
func (r *Run) Plan() *Plan { return r.plan.Load() }

func (r *Run) run() error {
	if err := r.graph.Validate(); err != nil {
		return err
	}
	r.machine, r.device = r.graph.survey()
	r.surveyed.Store(r.machine)
	if err := r.graph.checkStages(r.machine); err != nil {
		return err
	}
	if err := r.graph.checkMachine(r.machine); err != nil {
		return err
	}
	return r.runParts()
}

func (r *Run) close() {
	for _, n := range r.graph.nodes {
		if t := r.taps[n]; t != nil {
			r.failOn(n, t.close())
		}
		r.closeKept(n)
	}
	if r.device != nil && r.surveyed.Load() != nil { // else it is only lent
		r.record(r.device.Close())
	}
}

func (r *Run) closeKept(n *Node) {
	if kept := *r.kept[n]; kept != nil {
		*r.kept[n] = nil
		r.failOn(n, safely(kept.Close))
	}
}

// fail ends the run at once because of a stage.
func (r *Run) fail(n *Node, err error) {
	if fault := r.graph.blameFault(r.device, err); fault != nil {
		r.mu.Lock()
		if !errors.Is(r.err, errFault) { // any earlier failure may only have followed from it
			r.err = fault
		}
		r.mu.Unlock()
	} else if cancelled := r.work.Err(); cancelled == nil || !errors.Is(err, cancelled) {
		r.record(n.blame(err))
	}
	r.abort()
}

func (r *Run) failOn(n *Node, err error) {
	if err != nil {
		r.fail(n, err)
	}
}

func (r *Run) record(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = err
	}
}

func (r *Run) now() time.Duration { return time.Since(r.epoch) }
