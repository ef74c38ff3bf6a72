package cuda

import (
	"cmp"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// Sobel finds edges.
type Sobel struct {
	Direction SobelDirection `key:"direction" doc:"The gradient's length, or the size of its part along x, which finds upright edges, or along y."`
	Scale     float64        `key:"scale" min:"0.001" max:"10000" default:"1" doc:"Multiplies the gradient before it is cut off at 255. At 0.25, a step gives its own height."`
}

// Spec implements [pipeline.Stage].
func (Sobel) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "sobel", Doc: "Gives the strength of the brightness's edges as gray8, from the 3x3 Sobel gradient.", Device: device.Open}
}

// Plan implements [pipeline.Operator].
func (s Sobel) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	_, planar := levelsOf(in[0].Format)
	c, err := planFilter(in, planar, frame.Gray8)
	// From black to white is 255 in any format.
	scale := cmp.Or(s.Scale, 1)
	if c.Format.Pixel == frame.Gray16 {
		scale /= 257
	} else if c.Format.Color.Range == frame.LimitedRange {
		scale *= 255.0 / 219
	}
	c.Work = filtering{ops.Sobel(samplesOf(c.Format, 0).Bytes, s.Direction != SobelY, s.Direction != SobelX, scale)}
	c.Format = frame.Format{Pixel: frame.Gray8, Size: c.Format.Size}
	return c, err
}

// SobelDirection is a part of the gradient.
type SobelDirection uint8

// The directions.
const (
	SobelMagnitude SobelDirection = iota
	SobelX
	SobelY
)

// Choices lists the names that a file may use, indexed by value.
func (SobelDirection) Choices() []string { return []string{"magnitude", "x", "y"} }

func (d SobelDirection) String() string { return enum.Name(d) }
