package cuda

import (
	"cmp"
	"encoding/binary"
	"image"
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
)

// The reference is float64 arithmetic from the standards' own formulas. It shares nothing
// with the sampler.

// rgba runs from 0 to 1, or beyond where YUV leaves the gamut.
type rgba [4]float64

var black = rgba{0, 0, 0, 1}

type canvas struct {
	size   image.Point
	pixels []rgba
}

func paint(size image.Point, at func(x, y int) rgba) canvas {
	c := canvas{size: size}
	for i := range size.X * size.Y {
		c.pixels = append(c.pixels, at(i%size.X, i/size.X))
	}
	return c
}

func (c canvas) at(x, y int) rgba { return c.pixels[min(y, c.size.Y-1)*c.size.X+min(x, c.size.X-1)] }

func redAndBlue(m frame.ColorMatrix) (kr, kb float64) {
	switch m {
	case frame.BT709:
		return 0.2126, 0.0722
	case frame.BT2020:
		return 0.2627, 0.0593
	default:
		return 0.299, 0.114
	}
}

func luma(c rgba, m frame.ColorMatrix) float64 {
	kr, kb := redAndBlue(m)
	return kr*c[0] + (1-kr-kb)*c[1] + kb*c[2]
}

// fromYUV takes samples of 8 bits times scale.
func fromYUV(y, u, v, scale float64, c frame.Color) rgba {
	u, v = u-128*scale, v-128*scale
	if full := 256*scale - 1; c.Range == frame.FullRange {
		y, u, v = y/full, u/full, v/full
	} else {
		y, u, v = (y/scale-16)/219, u/scale/224, v/scale/224
	}
	kr, kb := redAndBlue(c.Matrix)
	r, b := y+2*(1-kr)*v, y+2*(1-kb)*u
	return rgba{r, (y - kr*r - kb*b) / (1 - kr - kb), b, 1}
}

func toYUV(p rgba, c frame.Color) [3]float64 {
	kr, kb := redAndBlue(c.Matrix)
	y := luma(p, c.Matrix)
	u, v := (p[2]-y)/(2-2*kb), (p[0]-y)/(2-2*kr)
	if c.Range == frame.FullRange {
		return [3]float64{clip(255 * y), clip(128 + 255*u), clip(128 + 255*v)}
	}
	return [3]float64{clip(16 + 219*y), clip(128 + 224*u), clip(128 + 224*v)}
}

func clip(v float64) float64 { return min(max(v, 0), 255) }

func decode(p rig.Picture) canvas {
	f := p.Frame()
	b := func(plane, i, y int) float64 { return float64(f.Row(plane, y)[i]) }
	w := func(plane, i, y int) float64 { return float64(binary.LittleEndian.Uint16(f.Row(plane, y)[2*i:])) }
	color := p.Format.Color
	return paint(p.Format.Size, func(x, y int) rgba {
		n := func(i int) float64 { return b(0, i, y) / 255 }
		switch pair := x / 2; p.Format.Pixel {
		case frame.RGB:
			return rgba{n(3 * x), n(3*x + 1), n(3*x + 2), 1}
		case frame.BGR:
			return rgba{n(3*x + 2), n(3*x + 1), n(3 * x), 1}
		case frame.RGBA:
			return rgba{n(4 * x), n(4*x + 1), n(4*x + 2), n(4*x + 3)}
		case frame.BGRA:
			return rgba{n(4*x + 2), n(4*x + 1), n(4 * x), n(4*x + 3)}
		case frame.RGBX:
			return rgba{n(4 * x), n(4*x + 1), n(4*x + 2), 1}
		case frame.BGRX:
			return rgba{n(4*x + 2), n(4*x + 1), n(4 * x), 1}
		case frame.Gray8:
			return rgba{n(x), n(x), n(x), 1}
		case frame.Gray16:
			v := w(0, x, y) / 65535
			return rgba{v, v, v, 1}
		case frame.NV12:
			return fromYUV(b(0, x, y), b(1, 2*pair, y/2), b(1, 2*pair+1, y/2), 1, color)
		case frame.NV21:
			return fromYUV(b(0, x, y), b(1, 2*pair+1, y/2), b(1, 2*pair, y/2), 1, color)
		case frame.I420:
			return fromYUV(b(0, x, y), b(1, pair, y/2), b(2, pair, y/2), 1, color)
		case frame.I422:
			return fromYUV(b(0, x, y), b(1, pair, y), b(2, pair, y), 1, color)
		case frame.I444:
			return fromYUV(b(0, x, y), b(1, x, y), b(2, x, y), 1, color)
		case frame.YUY2:
			return fromYUV(b(0, 2*x, y), b(0, 4*pair+1, y), b(0, 4*pair+3, y), 1, color)
		case frame.UYVY:
			return fromYUV(b(0, 2*x+1, y), b(0, 4*pair, y), b(0, 4*pair+2, y), 1, color)
		case frame.P010:
			return fromYUV(w(0, x, y)/64, w(1, 2*pair, y/2)/64, w(1, 2*pair+1, y/2)/64, 4, color)
		case frame.I420P10:
			return fromYUV(w(0, x, y), w(1, pair, y/2), w(2, pair, y/2), 4, color)
		default:
			panic("the reference cannot read " + p.Format.String())
		}
	})
}

// encode gives the unrounded numbers of a picture, plane after plane. Gray weighs by grayAs.
func encode(c canvas, f frame.Format, grayAs frame.ColorMatrix) []float64 {
	var out, us, vs []float64
	for _, p := range c.pixels {
		r, g, b, a := clip(255*p[0]), clip(255*p[1]), clip(255*p[2]), clip(255*p[3])
		switch f.Pixel {
		case frame.RGB:
			out = append(out, r, g, b)
		case frame.BGR:
			out = append(out, b, g, r)
		case frame.RGBA:
			out = append(out, r, g, b, a)
		case frame.BGRA:
			out = append(out, b, g, r, a)
		case frame.Gray8:
			out = append(out, clip(255*luma(p, grayAs)))
		case frame.Gray16:
			out = append(out, 257*clip(255*luma(p, grayAs)))
		default:
			out = append(out, toYUV(p, f.Color)[0])
		}
	}
	for y := 0; f.Pixel.IsYUV() && y < c.size.Y; y += 2 {
		for x := 0; x < c.size.X; x += 2 {
			var u, v float64
			for i := range 4 {
				yuv := toYUV(c.at(x+i%2, y+i/2), f.Color)
				u, v = u+yuv[1]/4, v+yuv[2]/4
			}
			if f.Pixel == frame.NV12 {
				us = append(us, u, v)
			} else {
				us, vs = append(us, u), append(vs, v)
			}
		}
	}
	return append(append(out, us...), vs...)
}

func encodeTensor(c canvas, t Tensor, grayAs frame.ColorMatrix) []float64 {
	values := encode(c, frame.Format{Pixel: [...]frame.Pixel{OrderRGB: frame.RGB, OrderBGR: frame.BGR, OrderGray: frame.Gray8}[t.Order]}, grayAs)
	channels := len(values) / len(c.pixels)
	out := make([]float64, len(values))
	for i, v := range values {
		pixel, channel := i/channels, i%channels
		if t.DType == frame.Uint8 {
			v *= cmp.Or(t.Scale, 1)
		} else {
			v *= cmp.Or(t.Scale, 1.0/255)
		}
		if t.Mean != nil {
			v -= t.Mean[min(channel, len(t.Mean)-1)]
		}
		if t.Std != nil {
			v /= t.Std[min(channel, len(t.Std)-1)]
		}
		if t.DType == frame.Uint8 {
			v = clip(v)
		}
		if t.Layout == frame.NCHW {
			out[channel*len(c.pixels)+pixel] = v
		} else {
			out[i] = v
		}
	}
	return out
}

// numberBytes is the size of each number of a writable format.
func numberBytes(f frame.Format) int {
	if _, bits := f.Pixel.Bayer(); bits > 8 {
		return 2
	}
	switch f.Pixel {
	case frame.Tensor:
		return f.Tensor.DType.Bytes()
	case frame.Gray16:
		return 2
	default:
		return 1
	}
}

func number(f frame.Format, b []byte) float64 {
	switch {
	case numberBytes(f) == 1:
		return float64(b[0])
	case numberBytes(f) == 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))
	}
	bits := int(binary.LittleEndian.Uint16(b))
	if f.Pixel == frame.Gray16 {
		return float64(bits)
	}
	sign, exponent, fraction := float64(1-2*(bits>>15)), bits>>10&31, float64(bits&1023)
	if exponent == 0 {
		return sign * math.Ldexp(fraction, -24)
	}
	return sign * math.Ldexp(1024+fraction, exponent-25)
}
