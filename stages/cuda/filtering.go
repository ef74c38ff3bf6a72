package cuda

import (
	"context"
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// filterContract plans a filter but for its work. An input that it cannot take as it is gets converted.
func filterContract(in []pipeline.Feed, m *pipeline.Machine, takes bool, otherwise frame.Pixel) (pipeline.Contract, error) {
	c := pipeline.Contract{Access: pipeline.OnDevice, Inputs: []pipeline.Needs{{Gathers: true}}, Format: in[0].Format}
	if takes {
		return c, nil
	}
	convert := Convert{Format: otherwise}
	c.Inputs[0].Convert, c.Format = convert, frame.Format{Pixel: otherwise, Size: c.Format.Size}
	c.Notes = []string{fmt.Sprintf("%s is filtered as %s", in[0].Format.Pixel, otherwise)}
	_, err := convert.Plan(in, m)
	return c, err
}

func samplesOf(f frame.Format, plane int) ops.Samples {
	if f.Pixel == frame.Gray16 {
		return ops.Samples{Channels: 1, Bytes: 2}
	}
	f.Size = image.Pt(1, 1)
	channels, _ := f.Plane(plane)
	return ops.Samples{Channels: channels, Bytes: 1}
}

// filtering is the [pipeline.Work] of one window for each plane of the output.
type filtering []ops.Window

func (windows filtering) Start(env *pipeline.Env) (_ pipeline.Worker, err error) {
	filters := make([]*ops.Filter, len(windows))
	for plane, w := range windows {
		if filters[plane], err = ops.NewFilter(env, w); err != nil {
			return nil, err
		}
	}
	return pipeline.WorkerFunc(func(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
		for plane, f := range filters {
			if err := f.Run(ops.RowsOf(env, in[0], plane), ops.RowsOf(env, out, plane)); err != nil {
				return err
			}
		}
		return nil
	}), nil
}
