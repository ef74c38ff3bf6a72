package cuda

import (
	"context"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// Threshold makes a mask.
type Threshold struct {
	Value int `key:"value" max:"255" doc:"Pixels above it become 255, and the rest 0."`
}

// Spec implements [pipeline.Stage].
func (Threshold) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "threshold", Doc: "Makes a black and white mask of the brightness.", Device: device.Open}
}

type thresholdArgs struct {
	from, to     ops.Rows
	across, down int32
	level        int32
}

// Plan implements [pipeline.Operator].
func (t Threshold) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	gray := frame.Format{Pixel: frame.Gray8, Size: in[0].Format.Size}
	var needs pipeline.Needs
	if in[0].Format != gray {
		needs.Convert = Convert{Format: frame.Gray8}
	}
	return pipeline.Contract{Access: pipeline.OnDevice, Inputs: []pipeline.Needs{needs}, Format: gray, Work: pipeline.WorkFunc(t.start)}, nil
}

func (t Threshold) start(env *pipeline.Env) (pipeline.Worker, error) {
	call, err := ops.Load[thresholdArgs](env, "threshold", "threshold_fixed")
	if err != nil {
		return nil, err
	}
	return pipeline.WorkerFunc(func(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
		size := out.Format.Size
		call.Args = thresholdArgs{ops.RowsOf(env, in[0], 0), ops.RowsOf(env, out, 0), int32(size.X), int32(size.Y), int32(t.Value)}
		return call.Launch(frame.Shape{Work: size})
	}), nil
}
