package cuda

import (
	"cmp"
	"context"
	"errors"
	"image"
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sampler"
)

// Morphology shrinks or grows what is bright.
type Morphology struct {
	Op     MorphOp    `key:"op" doc:"Erode shrinks what is bright and dilate grows it. Open removes specks, close fills holes, and gradient leaves outlines."`
	Radius int        `key:"radius" min:"1" max:"63" default:"1" doc:"The shape is 2 * radius + 1 pixels each way."`
	Shape  MorphShape `key:"shape" doc:"Which pixels within the radius count."`
}

// Spec implements [pipeline.Stage].
func (Morphology) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "morphology", Doc: "Erodes or dilates a mask, or each channel of a picture, as OpenCV's morphologyEx does.", Device: device.Open}
}

// Plan implements [pipeline.Operator].
func (m Morphology) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	// The least of a chroma plane is not the darkest, but the greenest.
	pixel := in[0].Format.Pixel
	c, err := planFilter(in, sampler.Writes(pixel) && !pixel.IsYUV(), frame.RGBA)
	format, reach := c.Format, m.Shape.reach(cmp.Or(m.Radius, 1))
	first := ops.Extreme(samplesOf(format, 0), reach, m.Op == MorphDilate || m.Op == MorphClose)
	if m.Op == MorphErode || m.Op == MorphDilate {
		c.Work = filtering{first}
		return c, err
	}
	second := ops.Extreme(samplesOf(format, 0), reach, m.Op != MorphClose)
	c.Notes = append(c.Notes, "erodes and dilates in separate passes, with a frame of its own between them")
	c.Work = pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) {
		w := &morphWorker{env: env}
		var errs [4]error
		w.first, errs[0] = ops.NewFilter(env, first)
		w.second, errs[1] = ops.NewFilter(env, second)
		if m.Op == MorphGradient {
			w.subtract, errs[2] = ops.Load[subtractArgs](env, "morphology", "morphology_subtract")
		}
		rowBytes, rows := format.Plane(0)
		w.between, errs[3] = ops.NewScratch(env, rowBytes, rows)
		if err := cmp.Or(errs[:]...); err != nil {
			return nil, errors.Join(err, w.Close())
		}
		return w, nil
	})
	return c, err
}

type subtractArgs struct {
	from, to     ops.Rows
	across, down int32
}

// morphWorker does an operation of two passes.
type morphWorker struct {
	env           *pipeline.Env
	first, second *ops.Filter
	subtract      *ops.Call[subtractArgs] // only for the gradient
	between       *ops.Scratch
}

func (w *morphWorker) Process(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
	from, to := ops.RowsOf(w.env, in[0], 0), ops.RowsOf(w.env, out, 0)
	if err := w.first.Run(from, w.between.Rows); err != nil {
		return err
	}
	if w.subtract == nil {
		return w.second.Run(w.between.Rows, to)
	}
	if err := w.second.Run(from, to); err != nil {
		return err
	}
	runs := (to.Bytes + 15) / 16
	w.subtract.Args = subtractArgs{w.between.Rows, to, runs, to.Height}
	return w.subtract.Launch(frame.Shape{Work: image.Pt(int(runs), int(to.Height))})
}

func (w *morphWorker) Close() error { return w.between.Close() }

// MorphOp is an operation of [Morphology].
type MorphOp uint8

// The operations.
const (
	MorphErode MorphOp = iota
	MorphDilate
	MorphOpen     // erode, then dilate
	MorphClose    // dilate, then erode
	MorphGradient // the dilated less the eroded
)

// Choices lists the names that a file may use, indexed by value.
func (MorphOp) Choices() []string { return []string{"erode", "dilate", "open", "close", "gradient"} }

func (o MorphOp) String() string { return enum.Name(o) }

// MorphShape is a structuring element.
type MorphShape uint8

// The shapes.
const (
	MorphSquare MorphShape = iota
	MorphDisc              // OpenCV's MORPH_ELLIPSE
	MorphCross
)

// Choices lists the names that a file may use, indexed by value.
func (MorphShape) Choices() []string { return []string{"square", "disc", "cross"} }

func (s MorphShape) String() string { return enum.Name(s) }

// reach returns how far each column goes up and down, from the centre outwards.
func (s MorphShape) reach(radius int) []int {
	reach := make([]int, radius+1)
	for dy := 1; dy <= radius; dy++ {
		disc := int(math.Round(math.Sqrt(float64(radius*radius - dy*dy))))
		for dx := range 1 + [...]int{MorphSquare: radius, MorphDisc: disc, MorphCross: 0}[s] {
			reach[dx] = dy
		}
	}
	return reach
}
