package cuda

import (
	"context"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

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
