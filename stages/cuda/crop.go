package cuda

import (
	"cmp"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sampler"
)

// Crop cuts a rectangle out of frames.
type Crop struct {
	X    int         `key:"x" min:"0" max:"16383" doc:"The first column that is kept."`
	Y    int         `key:"y" min:"0" max:"16383" doc:"The first row that is kept."`
	Size image.Point `key:"size" default:"the rest of the frame" doc:"The size of the output."`
}

// Spec implements [pipeline.Stage].
func (Crop) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "crop", Doc: "Cuts a rectangle out of each frame.", Device: device.Open}
}

// Plan implements [pipeline.Operator].
func (c Crop) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	whole, corner := in[0].Format.Size, image.Pt(c.X, c.Y)
	room := whole.Sub(corner)
	size := cmp.Or(c.Size, room)
	switch {
	case c.X < 0 || room.X < 1:
		return pipeline.Contract{}, pipeline.KeyErrorf("x", "x is %d, outside the %dx%d frame; make it from 0 to %d", c.X, whole.X, whole.Y, whole.X-1)
	case c.Y < 0 || room.Y < 1:
		return pipeline.Contract{}, pipeline.KeyErrorf("y", "y is %d, outside the %dx%d frame; make it from 0 to %d", c.Y, whole.X, whole.Y, whole.Y-1)
	case size.X > room.X || size.Y > room.Y:
		return pipeline.Contract{}, pipeline.KeyErrorf("size", "a crop of %dx%d at x %d, y %d reaches outside the %dx%d frame; make size at most %dx%d, or x and y smaller",
			size.X, size.Y, c.X, c.Y, whole.X, whole.Y, room.X, room.Y)
	}
	back := shift(float64(c.X), float64(c.Y))
	return remap(in[0], sampler.Move(back, size), back, size)
}

func shift(x, y float64) frame.Matrix { return frame.Matrix{{1, 0, x}, {0, 1, y}, {0, 0, 1}} }
