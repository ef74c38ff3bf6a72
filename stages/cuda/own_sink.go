package cuda

import (
	"context"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Sink is a stage that calls a function with each frame where the GPU can reach it, by each
// plane's Ptr. The primary context is current, the stream's Handle is its CUstream, and what the
// function enqueues there is finished before the buffer is reused. On the CPU backend, the
// planes have Data and the handle is 0.
type Sink func(ctx context.Context, f *frame.Frame, s frame.Stream) error

// Spec implements [pipeline.Stage].
func (Sink) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "cuda-sink", Doc: "Calls a Go function with device pointers.", Sink: true, Device: Open}
}

// Plan implements [pipeline.Operator].
func (s Sink) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	start := func(env *pipeline.Env) (pipeline.Worker, error) {
		return pipeline.WorkerFunc(func(ctx context.Context, in []*frame.Frame, _ *frame.Frame) error {
			return s(ctx, in[0], env.Stream)
		}), nil
	}
	return pipeline.Contract{Access: pipeline.OnDevice, Blocks: true, Work: pipeline.WorkFunc(start)}, nil
}
