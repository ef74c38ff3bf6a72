package monitor

import (
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"math"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
)

// unknown stands for a number that is not finite.
var unknown = color.RGBA{R: 0xff, B: 0xff, A: 0xff}

// renderNumbers shows samples that have no fixed range, from the least as black to the greatest as
// white: a thermal camera fills a sliver of its 16 bits, and a tensor may be normalised.
func renderNumbers(f *frame.Frame) (image.Image, string) {
	at, channels := numbersOf(f)
	var remarks []string
	if channels != 1 && channels != 3 {
		remarks, channels = append(remarks, "its first channel"), 1
	} else if channels == 3 {
		remarks = append(remarks, "its channels as red, green and blue")
	}
	factor, size := fit(f.Format.Size)
	values := make([]float32, 0, size.X*size.Y*channels)
	low, high := math.Inf(1), math.Inf(-1)
	for y := range size.Y {
		for x := range size.X {
			for c := range channels {
				v := at(x*factor, y*factor, c)
				if values = append(values, float32(v)); isFinite(v) {
					low, high = min(low, v), max(high, v)
				}
			}
		}
	}
	gain := 0.0
	switch {
	case f.Format.Pixel == frame.Tensor && f.Format.Tensor.DType == frame.Uint8:
		low, gain = 0, 1
	case low < high:
		gain, remarks = 255/(high-low), append(remarks, fmt.Sprintf("black is %.5g and white is %.5g", low, high))
	case low == high:
		remarks = append(remarks, fmt.Sprintf("every value is %.5g", low))
	}

	picture, gaps := image.NewRGBA(image.Rectangle{Max: size}), false
	for i := range size.X * size.Y {
		pixel := values[i*channels:][:channels]
		level := func(c int) uint8 { return uint8((float64(pixel[c%channels])-low)*gain + 0.5) }
		shown := color.RGBA{level(0), level(1), level(2), 0xff}
		for _, v := range pixel {
			if !isFinite(float64(v)) {
				shown, gaps = unknown, true
			}
		}
		picture.SetRGBA(i%size.X, i/size.X, shown)
	}
	if gaps {
		remarks = append(remarks, "magenta is not a finite number")
	}
	return picture, strings.Join(remarks, ", ")
}

func isFinite(v float64) bool { return v-v == 0 }

// numbersOf reads a tensor, or 16-bit grey.
func numbersOf(f *frame.Frame) (at func(x, y, channel int) float64, channels int) {
	p, t, height := f.Planes[0], f.Format.Tensor, f.Format.Size.Y
	if f.Format.Pixel == frame.Gray16 {
		return func(x, y, _ int) float64 { return float64(binary.LittleEndian.Uint16(p.Data[y*p.Pitch+2*x:])) }, 1
	}
	bytes := t.DType.Bytes()
	return func(x, y, c int) float64 {
		offset := (c*height+y)*p.Pitch + x*bytes
		if t.Layout == frame.NHWC {
			offset = y*p.Pitch + (x*t.Channels+c)*bytes
		}
		switch t.DType {
		case frame.Float32:
			return float64(math.Float32frombits(binary.LittleEndian.Uint32(p.Data[offset:])))
		case frame.Float16:
			return fromHalf(binary.LittleEndian.Uint16(p.Data[offset:]))
		}
		return float64(p.Data[offset])
	}, t.Channels
}

func fromHalf(h uint16) float64 {
	// With its exponent and fraction in a float's places, only the bias is wrong.
	v := float64(math.Float32frombits(uint32(h&0x8000)<<16|uint32(h&0x7fff)<<13)) * 0x1p112
	if h&0x7c00 == 0x7c00 {
		return math.NaN()
	}
	return v
}
