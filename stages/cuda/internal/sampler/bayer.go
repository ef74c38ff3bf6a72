package sampler

// #include "args.h"
import "C"

import (
	"cmp"

	"github.com/eglpipe/eglpipe/frame"
)

// Raw says how a Bayer source's samples become colours. The zero value only scales them.
type Raw struct {
	Bits  int        // of white, if not the format's
	Black int        // the sample for no light
	Gains [3]float64 // of red, green and blue
	Gamma float64
}

// withBayer adds the Bayer formats. Behind the interpolation each is RGB, or BGR where blue
// lies in the even rows.
func withBayer(all []pixel) []pixel {
	for p := frame.Pixel(len(all)); p.IsBayer(); p++ {
		pattern, bits := p.Bayer()
		all = append(all, pixel{
			layout: layoutBayer, channels: []channel{{step: (bits + 7) / 8}}, bits: bits,
			swapped: pattern == frame.BGGR || pattern == frame.GBRG,
		})
	}
	return all
}

func (r Raw) args(p frame.Pixel) C.Mosaic {
	pattern, bits := p.Bayer()
	m := C.Mosaic{green_first: flag(pattern == frame.GRBG || pattern == frame.GBRG), power: C.float(1 / cmp.Or(r.Gamma, 1))}
	if pixels[p].swapped {
		r.Gains[0], r.Gains[2] = r.Gains[2], r.Gains[0]
	}
	span := float64(int(1)<<cmp.Or(r.Bits, bits) - 1 - r.Black)
	for i, gain := range r.Gains {
		gain = cmp.Or(gain, 1) * 255 / span
		m.gain[i], m.offset[i] = C.float(gain), C.float(-gain*float64(r.Black))
	}
	return m
}
