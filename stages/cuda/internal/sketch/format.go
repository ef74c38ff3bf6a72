package sketch

import (
	"image/color"

	"github.com/eglpipe/eglpipe/frame"
)

// plane says how a plane holds its channels, as Layer in sketch.cpp does.
type plane struct{ step, channel, shiftX, shiftY, wide int32 }

var planes = map[frame.Pixel][]plane{
	frame.RGB: {{step: 3}}, frame.BGR: {{step: 3}},
	frame.RGBA: {{step: 4}}, frame.BGRA: {{step: 4}}, frame.RGBX: {{step: 4}}, frame.BGRX: {{step: 4}},
	frame.Gray8: {{step: 1}}, frame.Gray16: {{step: 2, wide: 1}},
	frame.NV12: {{step: 1}, {2, 1, 1, 1, 0}},
	frame.NV21: {{step: 1}, {2, 1, 1, 1, 0}},
	frame.I420: {{step: 1}, {1, 1, 1, 1, 0}, {1, 2, 1, 1, 0}},
	frame.I422: {{step: 1}, {1, 1, 1, 0, 0}, {1, 2, 1, 0, 0}},
	frame.I444: {{step: 1}, {1, 1, 0, 0, 0}, {1, 2, 0, 0, 0}},
}

// Paints reports whether frames of a format can be drawn on.
func Paints(p frame.Pixel) bool { return planes[p] != nil }

// redAndBlue are their weights in luma. Grey has no matrix, and takes BT.601's.
var redAndBlue = [...][2]float64{0: {0.299, 0.114}, frame.BT601: {0.299, 0.114}, frame.BT709: {0.2126, 0.0722}, frame.BT2020: {0.2627, 0.0593}}

// stored returns a colour's channels in the order of a format's planes.
func stored(c color.NRGBA, f frame.Format) [4]uint8 {
	switch f.Pixel {
	case frame.RGB, frame.RGBA, frame.RGBX:
		return [4]uint8{c.R, c.G, c.B, 255}
	case frame.BGR, frame.BGRA, frame.BGRX:
		return [4]uint8{c.B, c.G, c.R, 255}
	}
	w, r, g, b := redAndBlue[f.Color.Matrix], float64(c.R), float64(c.G), float64(c.B)
	y := w[0]*r + (1-w[0]-w[1])*g + w[1]*b
	u, v := (b-y)/2/(1-w[1]), (r-y)/2/(1-w[0])
	if f.Color.Range == frame.LimitedRange {
		y, u, v = 16+y*219/255, u*224/255, v*224/255
	}
	if f.Pixel == frame.NV21 {
		u, v = v, u
	}
	return [4]uint8{uint8(y + 0.5), uint8(min(u+128.5, 255)), uint8(min(v+128.5, 255))}
}
