package cuda

import (
	"context"
	"errors"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// Threshold makes a mask, in which pixels above a level are 255 and the rest 0.
type Threshold struct {
	Method ThresholdMethod `key:"method" doc:"Where the level comes from: value, each frame's histogram, or the mean around each pixel."`
	Value  *int            `key:"value" min:"0" max:"65535" default:"127, or 32767 for gray16" doc:"For fixed: the level, from 0 for black to 255, or 65535 for gray16."`
	Radius int             `key:"radius" min:"1" max:"127" default:"5" doc:"For adaptive: the mean is that of a square of 2 * radius + 1 pixels."`
	Offset int             `key:"offset" min:"-65535" max:"65535" doc:"For adaptive: the level lies this far below the mean."`
	Invert bool            `key:"invert" doc:"Makes pixels above the level black, and the rest white."`
}

// Spec implements [pipeline.Stage].
func (Threshold) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "threshold", Doc: "Makes a gray8 mask that is white where the brightness is above a level.", Device: device.Open}
}

// Validate refuses keys that the method would ignore.
func (t Threshold) Validate() error {
	return errors.Join(
		onlyForMethod("value", t.Value != nil, t.Method, ThresholdFixed),
		onlyForMethod("radius", t.Radius != 0, t.Method, ThresholdAdaptive),
		onlyForMethod("offset", t.Offset != 0, t.Method, ThresholdAdaptive))
}

func onlyForMethod[M comparable](key string, given bool, method, owner M) error {
	if given && method != owner {
		return pipeline.KeyErrorf(key, "%s means nothing to method %v; remove it, or set method to %v", key, method, owner)
	}
	return nil
}

// Plan implements [pipeline.Operator].
func (t Threshold) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	c, l, err := planLevels(in)
	size := c.Format.Size
	c.Format = frame.Format{Pixel: frame.Gray8, Size: size}
	c.Inputs[0].Gathers = t.Method != ThresholdFixed
	c.Work = workOfPasses(func(p *passes) pipeline.WorkerFunc {
		if t.Method == ThresholdAdaptive {
			return t.startAdaptive(p, l, size)
		}
		return t.start(p, l, size)
	})
	return c, errors.Join(err, l.checkGray("value", t.Value))
}

// above is what a pixel above the level becomes.
func (t Threshold) above() uint32 {
	if t.Invert {
		return 0
	}
	return 255
}

type thresholdArgs struct {
	from, to       ops.Rows
	found          uint64
	level, limited int32
	above          uint32
}

func (t Threshold) start(p *passes, l levels, size image.Point) pipeline.WorkerFunc {
	compare := loadPass(p, "threshold", l.kernel("threshold"), thresholdArgs{level: int32(l.white() / 2), limited: l.limited, above: t.above()})
	if t.Value != nil {
		compare.Args.level = int32(*t.Value)
	}
	var otsu histogram
	if t.Method == ThresholdOtsu {
		otsu = p.histogram(goalOtsu, l, size, image.Pt(1, 1))
		compare.Args.found = otsu.Args.result
	}
	return func(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
		compare.Args.from, compare.Args.to = ops.RowsOf(p.env, in[0], 0), ops.RowsOf(p.env, out, 0)
		if t.Method == ThresholdOtsu {
			if err := otsu.count(compare.Args.from); err != nil {
				return err
			}
		}
		return compare.Launch(ops.Patches(size, l.bytes))
	}
}

// ThresholdMethod is a way to choose a threshold's level.
type ThresholdMethod uint8

// The methods of a threshold.
const (
	ThresholdFixed    ThresholdMethod = iota
	ThresholdOtsu                     // the level that parts a frame's histogram best
	ThresholdAdaptive                 // the mean around each pixel
)

// Choices lists the names that a file may use, indexed by value.
func (ThresholdMethod) Choices() []string { return []string{"fixed", "otsu", "adaptive"} }

func (m ThresholdMethod) String() string { return enum.Name(m) }
