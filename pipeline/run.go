package pipeline

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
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
	options Options
	epoch   time.Time // durations in the statistics count from it

	caller   context.Context
	stopping context.Context // ends once no more frames are to be read, whatever is reloaded
	halt     context.CancelCauseFunc

	vehicle  Vehicle
	trace    *tracer
	current  atomic.Pointer[term]
	reloads  chan reload
	claimed  sync.Map // the paths that its stages have written
	triggers sync.Map // a chan struct{} for each stage's name

	peepholes peepholes

	result error
	done   chan struct{}
}

// Run runs the graph until its sources end and every frame has arrived.
func (g *Graph) Run(ctx context.Context) error { return g.Start(ctx, Options{}).Wait() }

// Start runs the graph in the background. If ctx ends, frames on their way are abandoned,
// every stage is closed, and the run fails with the context's error.
func (g *Graph) Start(ctx context.Context, o Options) *Run {
	return g.start(ctx, o, func(t *term) error {
		if err := g.Validate(); err != nil {
			return err
		}
		return t.prepare(nil)
	})
}

func (g *Graph) start(ctx context.Context, o Options, prepare func(*term) error) *Run {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	r := &Run{options: o, epoch: time.Now(), caller: ctx, reloads: make(chan reload), done: make(chan struct{})}
	r.stopping, r.halt = context.WithCancelCause(ctx)
	t := r.newTerm(g)
	r.current.Store(t)
	go func() {
		defer close(r.done)
		defer r.Stop()
		r.openTrace()
		defer r.closeTrace()
		if o.Duration > 0 {
			defer time.AfterFunc(o.Duration, func() { r.halt(context.DeadlineExceeded) }).Stop()
		}
		if t.record(prepare(t)); t.failure() == nil {
			t = r.supervise(t)
		}
		if lost := t.spared.Load(); lost != nil {
			t.record(lost)
		}
		t.record(ctx.Err())
		t.close()
		r.result = t.failure()
	}()
	return r
}

// supervise runs a term and those that reloads put in its place, and returns the last.
func (r *Run) supervise(t *term) *term {
	t.launch()
	for {
		select {
		case <-t.ended:
			return t
		case request := <-r.reloads:
			var err error
			t, err = t.reload(request.graph)
			request.outcome <- err
		}
	}
}

// Stop ends the sources. The frames on their way still arrive, and the run does not fail.
func (r *Run) Stop() { r.halt(nil) }

// Stopping is closed once the run is on its way to its end, for whatever reason.
func (r *Run) Stopping() <-chan struct{} { return r.stopping.Done() }

// Done is closed once the run has ended and every stage is closed.
func (r *Run) Done() <-chan struct{} { return r.done }

// Wait waits for the end. It returns [Problems] if the graph could not be planned, and
// otherwise the first failure, which is an [*Error] if a stage is to blame. It gives up on a
// stage that ignores the end of its context for some seconds, and leaves that stage open.
func (r *Run) Wait() error {
	<-r.done
	return r.result
}

// Graph returns the graph that is running, which must not be changed.
func (r *Run) Graph() *Graph { return r.current.Load().graph }

// Plan returns the current plan, which is nil until frames flow. It leaves out any part of
// the graph that still waits for a source.
func (r *Run) Plan() *Plan { return r.current.Load().plan.Load() }

func (r *Run) now() time.Duration { return time.Since(r.epoch) }
