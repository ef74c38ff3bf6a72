package ros

import "github.com/eglpipe/eglpipe/frame"

// Channel has a byte every Step in its plane's rows, each for 1<<Across by 1<<Down pixels.
type Channel struct{ Plane, Offset, Step, Across, Down int }

// Channels locates red, green, blue and alpha, or Y, U and V, or grey. It is nil for a format that a
// JPEG cannot hold.
func Channels(p frame.Pixel) []Channel { return layouts[p] }

var layouts = map[frame.Pixel][]Channel{
	frame.RGB:   {{0, 0, 3, 0, 0}, {0, 1, 3, 0, 0}, {0, 2, 3, 0, 0}},
	frame.BGR:   {{0, 2, 3, 0, 0}, {0, 1, 3, 0, 0}, {0, 0, 3, 0, 0}},
	frame.RGBA:  {{0, 0, 4, 0, 0}, {0, 1, 4, 0, 0}, {0, 2, 4, 0, 0}, {0, 3, 4, 0, 0}},
	frame.RGBX:  {{0, 0, 4, 0, 0}, {0, 1, 4, 0, 0}, {0, 2, 4, 0, 0}, {0, 3, 4, 0, 0}},
	frame.BGRA:  {{0, 2, 4, 0, 0}, {0, 1, 4, 0, 0}, {0, 0, 4, 0, 0}, {0, 3, 4, 0, 0}},
	frame.BGRX:  {{0, 2, 4, 0, 0}, {0, 1, 4, 0, 0}, {0, 0, 4, 0, 0}, {0, 3, 4, 0, 0}},
	frame.Gray8: {{0, 0, 1, 0, 0}},
	frame.NV12:  {{0, 0, 1, 0, 0}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1}},
	frame.NV21:  {{0, 0, 1, 0, 0}, {1, 1, 2, 1, 1}, {1, 0, 2, 1, 1}},
	frame.I420:  {{0, 0, 1, 0, 0}, {1, 0, 1, 1, 1}, {2, 0, 1, 1, 1}},
	frame.I422:  {{0, 0, 1, 0, 0}, {1, 0, 1, 1, 0}, {2, 0, 1, 1, 0}},
	frame.I444:  {{0, 0, 1, 0, 0}, {1, 0, 1, 0, 0}, {2, 0, 1, 0, 0}},
	frame.YUY2:  {{0, 0, 2, 0, 0}, {0, 1, 4, 1, 0}, {0, 3, 4, 1, 0}},
	frame.UYVY:  {{0, 1, 2, 0, 0}, {0, 0, 4, 1, 0}, {0, 2, 4, 1, 0}},
}

// LumaChroma takes red, green and blue to luma and to chroma around 0.
func LumaChroma(c frame.ColorMatrix) frame.Matrix {
	k := [...][2]float64{frame.BT601: {0.299, 0.114}, frame.BT709: {0.2126, 0.0722}, frame.BT2020: {0.2627, 0.0593}}[c]
	r, g, b := k[0], 1-k[0]-k[1], k[1]
	return frame.Matrix{{r, g, b}, {-r / (2 - 2*b), -g / (2 - 2*b), 0.5}, {0.5, -g / (2 - 2*r), -b / (2 - 2*r)}}
}
