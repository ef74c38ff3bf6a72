package cuda

import (
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sampler"
)

// Resize scales frames to a size.
type Resize struct {
	Size   image.Point `key:"size" required:"true" doc:"The size of the output."`
	Filter Filter      `key:"filter" doc:"How colours between pixels are found. Only area smooths when it shrinks."`
	Fit    Fit         `key:"fit" doc:"What happens when the aspect ratio changes: stretch, add black bars, or cut the edges off."`
}

// Spec implements [pipeline.Stage].
func (Resize) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type:   "resize",
		Doc:    "Scales frames to a size, with pixel centres aligned as in OpenCV.",
		Device: device.Open,
	}
}

// Plan implements [pipeline.Operator].
func (r Resize) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	to, notes := keepFormat(in[0].Format, r.Size)
	scale, view := r.geometry(in[0])
	return contract(sampler.Job{From: in[0].Format, To: to, Map: scale}, view, notes...)
}

func (r Resize) geometry(in pipeline.Feed) (sampler.Map, *frame.View) {
	if r.Size == in.Format.Size {
		return sampler.Map{}, nil
	}
	from, to := image.Rectangle{Max: in.Format.Size}, image.Rectangle{Max: r.Size}
	switch r.Fit {
	case Letterbox:
		to = inscribe(in.Format.Size, r.Size)
	case CropToFit:
		from = inscribe(r.Size, in.Format.Size)
	case Stretch:
	}
	scale := sampler.Scale(from, to, filters[r.Filter])
	return scale, viewBehind(in, scale.Matrix(), r.Size)
}

// inscribe returns the largest rectangle of a shape that fits in the middle of room, to the
// nearest whole pixels.
func inscribe(shape, room image.Point) image.Rectangle {
	size := room
	if shape.X*room.Y > room.X*shape.Y {
		size.Y = max((room.X*shape.Y+shape.X/2)/shape.X, 1)
	} else {
		size.X = max((room.Y*shape.X+shape.Y/2)/shape.Y, 1)
	}
	return image.Rectangle{Max: size}.Add(room.Sub(size).Div(2))
}

// Filter is a way to find colours between pixels.
type Filter uint8

// The filters.
const (
	Bilinear Filter = iota
	Nearest
	Area // the mean of all that a pixel covers
	Bicubic
)

var filters = [...]sampler.Filter{Bilinear: sampler.Bilinear, Nearest: sampler.Nearest, Area: sampler.Area, Bicubic: sampler.Bicubic}

// Choices lists the names that a file may use, indexed by value.
func (Filter) Choices() []string { return []string{"bilinear", "nearest", "area", "bicubic"} }

func (f Filter) String() string { return enum.Name(f) }

// Fit is a way to fill a frame of another aspect ratio.
type Fit uint8

// The fits.
const (
	Stretch   Fit = iota
	Letterbox     // the whole picture, between black bars
	CropToFit     // the middle of the picture
)

// Choices lists the names that a file may use, indexed by value.
func (Fit) Choices() []string { return []string{"stretch", "letterbox", "crop"} }

func (f Fit) String() string { return enum.Name(f) }
