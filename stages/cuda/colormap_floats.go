package cuda

import (
	"cmp"
	"context"
	"image"
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

type floatMapArgs struct {
	from, to                ops.Rows
	palette, extremes, turn uint64
	low, high               float32
	unknown                 [4]byte
}

func (m Colormap) planFloats(size image.Point) pipeline.Contract {
	return pipeline.Contract{
		Access: pipeline.OnDevice, Inputs: []pipeline.Needs{{Gathers: m.findsRange()}}, Format: frame.Format{Pixel: frame.RGBA, Size: size},
		Work: workOfPasses(func(p *passes) pipeline.WorkerFunc { return m.startFloats(p, size) }),
	}
}

func (m Colormap) startFloats(p *passes, size image.Point) pipeline.WorkerFunc {
	own := math.NaN()
	args := floatMapArgs{
		palette: p.filled(m.Map.pixels(m.Invert), 1).Address, extremes: p.zeros(16, 1).Address,
		low: float32(*cmp.Or(m.Min, &own)), high: float32(*cmp.Or(m.Max, &own)), unknown: [4]byte{3: 255},
	}
	for i, v := range m.Unknown {
		args.unknown[i] = byte(v)
	}
	find, paint := loadPass(p, "colormap", "range_floats", args), loadPass(p, "colormap", "colormap_floats", args)
	return func(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
		args.from, args.to, args.turn = ops.RowsOf(p.env, in[0], 0), ops.RowsOf(p.env, out, 0), args.turn+1
		if find.Args, paint.Args = args, args; m.findsRange() {
			if err := find.Launch(ops.Patches(size, 4)); err != nil {
				return err
			}
		}
		return paint.Launch(ops.Patches(size, 4))
	}
}
