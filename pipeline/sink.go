package pipeline

import (
	"context"

	"github.com/eglpipe/eglpipe/frame"
)

// Sink is a stage that calls a function with each frame, which it borrows for the call.
//
// The CPU can read the frame, unless its edge names device memory and there is a GPU. Then
// the planes have device pointers, the primary context is current, and whatever the function
// enqueues on [StreamOf] is finished before the buffer is reused. A graph has a GPU
// only if a stage opens one, as cuda.Sink does and this does not.
type Sink func(ctx context.Context, f *frame.Frame) error

// Spec implements [Stage].
func (Sink) Spec() Spec { return Spec{Type: "sink", Doc: "Calls a Go function.", Sink: true} }

// Plan implements [Operator].
func (s Sink) Plan([]Feed, *Machine) (Contract, error) {
	start := func(env *Env) (Worker, error) { return &sinkWorker{call: s, stream: env.Stream}, nil }
	return Contract{Access: OnEither, Blocks: true, Work: WorkFunc(start)}, nil
}

type streamKey struct{}

// StreamOf returns the stream of the [Sink] that was given ctx. It is nil if the graph has
// no device.
func StreamOf(ctx context.Context) frame.Stream {
	s, _ := ctx.Value(streamKey{}).(frame.Stream)
	return s
}

type sinkWorker struct {
	call   Sink
	stream frame.Stream
	// ctx is given with the stream. It is made again only after a watchdog has ended that, since it allocates.
	given, ctx context.Context
}

func (w *sinkWorker) Process(ctx context.Context, in []*frame.Frame, _ *frame.Frame) error {
	if ctx != w.given {
		w.given, w.ctx = ctx, context.WithValue(ctx, streamKey{}, w.stream)
	}
	return w.call(w.ctx, in[0])
}

func (*sinkWorker) Close() error { return nil }
