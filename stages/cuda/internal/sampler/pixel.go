package sampler

import "github.com/eglpipe/eglpipe/frame"

// layout is numbered as in args.h.
type layout uint8

const (
	layoutOther layout = iota
	layoutGray8
	layoutGray16
	layoutRGB
	layoutRGBA
	layoutNV12
	layoutI420
	layoutCHW32
	layoutTensor
	layoutYUV422
	layoutBayer
)

// channel locates samples as Channel in args.h does.
type channel struct{ plane, offset, step, shiftX, shiftY int }

type pixel struct {
	layout   layout // layoutOther, layoutYUV422 and layoutBayer cannot be written
	channels []channel
	bits     int  // of a sample; 0 means 8
	padding  int  // unused bits below those
	swapped  bool // blue comes before red
}

var (
	packed3 = []channel{{0, 0, 3, 0, 0}, {0, 1, 3, 0, 0}, {0, 2, 3, 0, 0}}
	packed4 = []channel{{0, 0, 4, 0, 0}, {0, 1, 4, 0, 0}, {0, 2, 4, 0, 0}, {0, 3, 4, 0, 0}}
)

var pixels = withBayer([]pixel{
	frame.RGB:     {layout: layoutRGB, channels: packed3},
	frame.BGR:     {layout: layoutRGB, channels: packed3, swapped: true},
	frame.RGBA:    {layout: layoutRGBA, channels: packed4},
	frame.BGRA:    {layout: layoutRGBA, channels: packed4, swapped: true},
	frame.RGBX:    {channels: packed4[:3]},
	frame.BGRX:    {channels: packed4[:3], swapped: true},
	frame.Gray8:   {layout: layoutGray8, channels: []channel{{0, 0, 1, 0, 0}}},
	frame.Gray16:  {layout: layoutGray16, channels: []channel{{0, 0, 2, 0, 0}}, bits: 16},
	frame.NV12:    {layout: layoutNV12, channels: []channel{{0, 0, 1, 0, 0}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1}}},
	frame.NV21:    {channels: []channel{{0, 0, 1, 0, 0}, {1, 1, 2, 1, 1}, {1, 0, 2, 1, 1}}},
	frame.I420:    {layout: layoutI420, channels: []channel{{0, 0, 1, 0, 0}, {1, 0, 1, 1, 1}, {2, 0, 1, 1, 1}}},
	frame.I422:    {channels: []channel{{0, 0, 1, 0, 0}, {1, 0, 1, 1, 0}, {2, 0, 1, 1, 0}}},
	frame.I444:    {channels: []channel{{0, 0, 1, 0, 0}, {1, 0, 1, 0, 0}, {2, 0, 1, 0, 0}}},
	frame.YUY2:    {layout: layoutYUV422, channels: []channel{{0, 0, 2, 0, 0}, {0, 1, 4, 1, 0}, {0, 3, 4, 1, 0}}},
	frame.UYVY:    {layout: layoutYUV422, channels: []channel{{0, 1, 2, 0, 0}, {0, 0, 4, 1, 0}, {0, 2, 4, 1, 0}}},
	frame.P010:    {channels: []channel{{0, 0, 2, 0, 0}, {1, 0, 4, 1, 1}, {1, 2, 4, 1, 1}}, bits: 10, padding: 6},
	frame.I420P10: {channels: []channel{{0, 0, 2, 0, 0}, {1, 0, 2, 1, 1}, {2, 0, 2, 1, 1}}, bits: 10},
	frame.Tensor:  {},
})

// Reads reports whether the sampler can read a format through any map. It converts Bayer too.
func Reads(p frame.Pixel) bool {
	return int(p) < len(pixels) && pixels[p].channels != nil && !p.IsBayer()
}

func hasAlpha(p frame.Pixel) bool { return len(pixels[p].channels) == 4 }

// top is the value of full intensity, as a kernel reads or writes it.
func (p pixel) top() float64 {
	if p.layout == layoutBayer {
		return 255
	}
	return float64((int(1)<<max(p.bits, 8) - 1) << p.padding)
}

func targetLayout(f frame.Format) layout {
	switch {
	case f.Pixel != frame.Tensor:
		return pixels[f.Pixel].layout
	case f.Tensor == frame.TensorLayout{Channels: 3, Layout: frame.NCHW, DType: frame.Float32}:
		return layoutCHW32
	}
	return layoutTensor
}
