package sampler

// #include "args.h"
import "C"

import (
	"image"
	"math"

	"github.com/eglpipe/eglpipe/frame"
)

// args returns the kernel's parameter, without the addresses of any frame.
func (j Job) args() C.Args {
	a := C.Args{source: j.sourceArgs(), target: j.targetArgs(), _map: j.Map.args(), tint: j.tintArgs(), filter: C.int(j.Map.filter)}
	a.folded = j.fold(&a._map.warp)
	return a
}

func (j Job) sourceArgs() C.Source {
	p := pixels[j.From.Pixel]
	s := C.Source{layout: C.int(p.layout), channels: C.int(len(p.channels)), wide: flag(p.bits > 8), taps: box(j.Map.taps)}
	for i, c := range p.channels {
		s.channel[i] = C.Channel{offset: C.int(c.offset), step: C.int(c.step), shift_x: C.int(c.shiftX), shift_y: C.int(c.shiftY)}
	}
	if j.From.Pixel.IsBayer() {
		s.mosaic = j.Raw.args(j.From.Pixel)
	}
	return s
}

func (j Job) targetArgs() C.Target {
	f := j.To
	t := C.Target{layout: C.int(targetLayout(f)), width: C.int(f.Size.X), height: C.int(f.Size.Y), window: box(j.Map.window)}
	for i := range f.Pixel.Planes() {
		rowBytes, _ := f.Plane(i)
		t.row_bytes[i] = C.int(rowBytes)
	}
	if f.Pixel != frame.Tensor {
		return t
	}
	t.channels, t.number_bytes = C.int(f.Tensor.Channels), C.int(f.Tensor.DType.Bytes())
	if f.Tensor.Layout == frame.NHWC {
		t.pixel_x, t.channel_x = t.channels, 1
	} else {
		t.pixel_x, t.channel_y = 1, t.height
	}
	narrow(t.scale[:], j.Numbers.Scale[:])
	narrow(t.offset[:], j.Numbers.Offset[:])
	return t
}

func (j Job) tintArgs() C.Tint {
	const opaque = 255
	gain, offset, black := j.tint()
	t := C.Tint{top: C.float(pixels[j.To.Pixel].top()), keep_alpha: flag(hasAlpha(j.From.Pixel) && hasAlpha(j.To.Pixel))}
	for i := range 3 {
		narrow(t.column[i][:], []float64{gain[0][i], gain[1][i], gain[2][i]})
	}
	narrow(t.column[3][:], append(offset[:], opaque))
	narrow(t.black[:], append(black[:], opaque))
	return t
}

func (m Map) args() C.Map {
	out := C.Map{x: m.x.args(), y: m.y.args()}
	out.step_x, out.first_x = m.x.fixed()
	out.step_y, out.first_y = m.y.fixed()
	if len(m.warps) > 1 {
		out.front = m.warps[0].args()
	}
	if len(m.warps) > 0 {
		out.warp = m.warps[len(m.warps)-1].args()
	}
	return out
}

func (w warp) args() C.Warp {
	out := C.Warp{lens: C.LENS_PLANE, x: w.x.args(), y: w.y.args(), width: C.float(w.size.X), height: C.float(w.size.Y)}
	for i := range out.ray {
		narrow(out.ray[i][:], w.step.Matrix[i][:])
	}
	camera := w.step.Lens
	switch {
	case camera == nil:
		return out
	case camera.Lens == frame.Fisheye:
		out.lens = C.LENS_FISHEYE
	case [3]float64(camera.D[5:]) != [3]float64{}:
		out.lens = C.LENS_RATIONAL
	default:
		out.lens = C.LENS_POLYNOMIAL
	}
	narrow(out.d[:], camera.D[:])
	for i := range out.k {
		narrow(out.k[i][:], camera.K[i][:])
	}
	return out
}

func (a axis) args() C.Axis {
	return C.Axis{scale: C.float(a.scale), offset: C.float(a.offset), low: C.float(a.low), high: C.float(a.high)}
}

// fixed returns the axis in 32.32 fixed point, moved so that its whole part is the nearest pixel.
func (a axis) fixed() (step, first C.longlong) {
	// This settles ties upwards. It exceeds the error of MaxSide steps, and is less than
	// the distance of any other pixel centre from a tie.
	const nudge = 1.0 / (8 * frame.MaxSide)
	return C.longlong(math.Round(a.scale * 0x1p32)), C.longlong((a.offset + 0.5 + nudge) * 0x1p32)
}

func box(r image.Rectangle) C.Box {
	return C.Box{left: C.int(r.Min.X), top: C.int(r.Min.Y), right: C.int(r.Max.X - 1), bottom: C.int(r.Max.Y - 1)}
}

func narrow(to []C.float, from []float64) {
	for i, v := range from {
		to[i] = C.float(v)
	}
}

func flag(set bool) C.int {
	if set {
		return 1
	}
	return 0
}
