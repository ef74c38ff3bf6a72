package cuda

import (
	"context"
	"errors"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Open is the [pipeline.Spec.Device] of a program's own stage that uses [As] or [Launch]. It opens
// the first GPU in its primary context, or the CPU. A program may also call it, for memory and
// streams that every graph can use.
func Open(gpu bool) (frame.Device, error) { return device.Open(gpu) }

var errNoDevice = errors.New("its Spec needs Device: cuda.Open")

// As gives [pipeline.Contract.Inputs] for a stage that reads one input as this kind of pixel,
// and the format in which it then arrives. Any other is converted, as the plan shows.
func As(in pipeline.Feed, p frame.Pixel) ([]pipeline.Needs, frame.Format) {
	if in.Format.Pixel == p {
		return nil, in.Format
	}
	convert, format := Convert{Format: p}, frame.Format{Pixel: p, Size: in.Format.Size}
	if c, err := convert.Plan([]pipeline.Feed{in}, &pipeline.Machine{}); err == nil { // else the planner reports it
		format = c.Format
	}
	return []pipeline.Needs{{Convert: convert}}, format
}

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
