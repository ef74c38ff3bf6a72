package cuda

import (
	"context"
	"errors"
	"image"
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// Colormap paints levels, such as temperatures or depths, in false colour.
type Colormap struct {
	Map     Palette  `key:"map" doc:"The colours, from min to max."`
	Min     *float64 `key:"min" min:"-1e30" max:"1e30" default:"each frame's lowest level" doc:"The level that gets the first colour, as do those below it."`
	Max     *float64 `key:"max" min:"-1e30" max:"1e30" default:"each frame's highest level" doc:"The level that gets the last colour, as do those above it."`
	Invert  bool     `key:"invert" doc:"Runs the colours backwards."`
	Unknown []int    `key:"unknown" min:"0" max:"255" default:"0 is a level like any other, and NaN is black" doc:"Red, green and blue for pixels of 0, or for floats that are NaN, which then do not count towards a frame's range."`
}

// Spec implements [pipeline.Stage].
func (Colormap) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "colormap", Doc: "Paints a thermal, depth or other gray picture, or floats, in false colour, as rgba.", Device: device.Open}
}

// Validate checks the range and the colour.
func (m Colormap) Validate() (err error) {
	if m.Min != nil && m.Max != nil && *m.Min >= *m.Max {
		err = pipeline.KeyErrorf("max", "max must be above min, which is %g; invert runs the colours backwards", *m.Min)
	}
	if m.Unknown != nil && len(m.Unknown) != 3 {
		err = errors.Join(err, pipeline.KeyErrorf("unknown", "unknown is a colour: give red, green and blue, such as [0, 0, 0]"))
	}
	return err
}

// Plan implements [pipeline.Operator].
func (m Colormap) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	if in[0].Format.IsFloats() {
		return m.planFloats(in[0].Format.Size), nil
	}
	c, l, err := planLevels(in)
	size := c.Format.Size
	c.Format = frame.Format{Pixel: frame.RGBA, Size: size}
	c.Inputs[0].Gathers = m.findsRange()
	c.Work = workOfPasses(func(p *passes) pipeline.WorkerFunc { return m.start(p, l, size) })
	return c, errors.Join(err, checkLevel(l, "min", m.Min), checkLevel(l, "max", m.Max))
}

func checkLevel(l levels, key string, v *float64) error {
	switch {
	case v == nil:
		return nil
	case *v < 0 || *v != math.Trunc(*v):
		return pipeline.KeyErrorf(key, "%s is %g, but the input's levels are whole numbers from 0; only floats take others", key, *v)
	}
	return l.checkGray(key, new(int(min(*v, math.MaxInt32))))
}

func (m Colormap) findsRange() bool { return m.Min == nil || m.Max == nil }

type colormapArgs struct {
	from, to                ops.Rows
	palette, extremes, turn uint64
	low, high, limited      int32
	unknown                 [4]byte
}

func (m Colormap) start(p *passes, l levels, size image.Point) pipeline.WorkerFunc {
	args := colormapArgs{palette: p.filled(m.Map.pixels(m.Invert), 1).Address, extremes: p.zeros(16, 1).Address, low: -1, high: -1, limited: l.limited}
	if m.Min != nil {
		args.low = int32(*m.Min)
	}
	if m.Max != nil {
		args.high = int32(*m.Max)
	}
	if u := m.Unknown; u != nil {
		args.unknown = [4]byte{byte(u[0]), byte(u[1]), byte(u[2]), 255}
	}
	find, paint := loadPass(p, "colormap", l.kernel("range"), args), loadPass(p, "colormap", l.kernel("colormap"), args)
	return func(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
		args.from, args.to, args.turn = ops.RowsOf(p.env, in[0], 0), ops.RowsOf(p.env, out, 0), args.turn+1
		if find.Args, paint.Args = args, args; m.findsRange() {
			if err := find.Launch(ops.Patches(size, l.bytes)); err != nil {
				return err
			}
		}
		return paint.Launch(ops.Patches(size, 4))
	}
}
