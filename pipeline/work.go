package pipeline

import (
	"context"

	"github.com/eglpipe/eglpipe/frame"
)

// Work makes the worker for one plan.
type Work interface {
	Start(env *Env) (Worker, error)
}

// WorkFunc is a [Work] that is a function.
type WorkFunc func(env *Env) (Worker, error)

// Start calls f.
func (f WorkFunc) Start(env *Env) (Worker, error) { return f(env) }

// Worker processes frames until its plan ends.
type Worker interface {
	// Process reads the borrowed inputs and fills out, which is nil for a sink and has
	// its Meta set, and the inputs' Results, to which it may add. Work on the device need
	// only be enqueued. It must return soon after ctx ends.
	Process(ctx context.Context, in []*frame.Frame, out *frame.Frame) error
	// Close releases every frame that the worker has retained.
	Close() error
}

// WorkerFunc is a [Worker] that has nothing to close.
type WorkerFunc func(ctx context.Context, in []*frame.Frame, out *frame.Frame) error

// Process calls f.
func (f WorkerFunc) Process(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
	return f(ctx, in, out)
}

// Close does nothing.
func (WorkerFunc) Close() error { return nil }

// Start returns f, so that a stage with nothing to set up gives its function as [Contract.Work].
// Runs of one graph then share whatever f refers to.
func (f WorkerFunc) Start(*Env) (Worker, error) { return f, nil }
