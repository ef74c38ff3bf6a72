package cuda

import (
	"image"
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sampler"
)

// Rotate turns frames about their centre, and then flips them.
type Rotate struct {
	Degrees float64 `key:"degrees" min:"-3600" max:"3600" doc:"The angle, clockwise. A multiple of 90 keeps every pixel as it is."`
	Flip    Flip    `key:"flip" doc:"Mirrors the picture after it is turned. horizontal swaps left and right."`
	Expand  bool    `key:"expand" doc:"At any other angle, make the output large enough for the corners. Otherwise it keeps the input's size."`
}

// Spec implements [pipeline.Stage].
func (Rotate) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type:   "rotate",
		Doc:    "Turns frames clockwise about their centre, and flips them. Pixels from outside the frame are black.",
		Device: device.Open,
	}
}

// Plan implements [pipeline.Operator].
func (r Rotate) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	sin, cos := math.Sincos(r.Degrees * math.Pi / 180)
	square := math.Mod(r.Degrees, 90) == 0
	if square {
		sin, cos = math.Round(sin), math.Round(cos)
	}
	from := in[0].Format.Size
	size := from
	if square || r.Expand {
		extent := func(along, across int) int {
			return int(math.Ceil(math.Abs(cos)*float64(along) + math.Abs(sin)*float64(across) - 1e-6))
		}
		size = image.Pt(extent(from.X, from.Y), extent(from.Y, from.X))
	}
	back := shift(float64(from.X-1)/2, float64(from.Y-1)/2).
		Mul(frame.Matrix{{cos, sin, 0}, {-sin, cos, 0}, {0, 0, 1}}).Mul(r.Flip.matrix()).
		Mul(shift(float64(1-size.X)/2, float64(1-size.Y)/2))
	if square {
		return remap(in[0], sampler.Move(back, size), back, size)
	}
	return remap(in[0], sampler.Warp(frame.Step{Matrix: back}, from, size), back, size)
}

// Flip is a way to mirror a picture.
type Flip uint8

// The flips.
const (
	NoFlip         Flip = iota
	FlipHorizontal      // left and right change places
	FlipVertical
	FlipBoth
)

// Choices lists the names that a file may use, indexed by value.
func (Flip) Choices() []string { return []string{"none", "horizontal", "vertical", "both"} }

func (f Flip) String() string { return enum.Name(f) }

func (f Flip) matrix() frame.Matrix {
	m := frame.Identity()
	if f&FlipHorizontal != 0 {
		m[0][0] = -1
	}
	if f&FlipVertical != 0 {
		m[1][1] = -1
	}
	return m
}
