package frame

import (
	"fmt"
	"image"
	"math"
)

// Image returns a copy of the picture, which the caller may keep: an [*image.Gray], an
// [*image.Gray16], or for colour an [*image.NRGBA]. YUV is decoded by the frame's own matrix
// and range, with each chroma sample repeated over its pixels. The CPU must reach the frame.
func (f *Frame) Image() (image.Image, error) {
	if f.Planes[0].Data == nil {
		return nil, fmt.Errorf("the CPU cannot read a frame in %s memory; leave its edge's memory and via on auto", f.Memory)
	}
	bounds, pixel := image.Rectangle{Max: f.Format.Size}, f.Format.Pixel
	switch pixel {
	case Gray8:
		img := image.NewGray(bounds)
		for y := range bounds.Dy() {
			copy(img.Pix[y*img.Stride:], f.Row(0, y))
		}
		return img, nil
	case Gray16:
		img := image.NewGray16(bounds)
		for y := range bounds.Dy() {
			to, from := img.Pix[y*img.Stride:], f.Row(0, y)
			for i := 0; i < len(from); i += 2 {
				to[i], to[i+1] = from[i+1], from[i]
			}
		}
		return img, nil
	}
	layout, ok := colorLayouts[pixel]
	if !ok {
		return nil, fmt.Errorf("%s is not a finished picture; read its planes, the stage before a tensor, or a debayer behind raw samples", f.Format)
	}
	if c := f.Format.Color; pixel.IsYUV() && (c.Matrix < BT601 || c.Matrix > BT2020 || c.Range < LimitedRange || c.Range > FullRange) {
		return nil, fmt.Errorf("the %s frame lacks a colour matrix or range; set Format.Color", pixel)
	}
	img := image.NewNRGBA(bounds)
	if pixel.IsYUV() {
		layout.decode(img, f)
	} else {
		layout.reorder(img, f)
	}
	return img, nil
}

// colorLayout locates red, green and blue, or Y, U and V.
type colorLayout struct {
	channels      [3]channel
	alpha         bool // in the fourth byte
	bits, padding int  // of a sample in a 16-bit word, and below it; 0 for bytes
}

// channel has a sample every step bytes, each for 1<<across by 1<<down pixels.
type channel struct{ plane, offset, step, across, down int }

func interleaved(step, red, blue int, alpha bool) colorLayout {
	return colorLayout{channels: [3]channel{{offset: red, step: step}, {offset: 1, step: step}, {offset: blue, step: step}}, alpha: alpha}
}

var colorLayouts = map[Pixel]colorLayout{
	RGB:     interleaved(3, 0, 2, false),
	BGR:     interleaved(3, 2, 0, false),
	RGBA:    interleaved(4, 0, 2, true),
	BGRA:    interleaved(4, 2, 0, true),
	RGBX:    interleaved(4, 0, 2, false),
	BGRX:    interleaved(4, 2, 0, false),
	NV12:    {channels: [3]channel{{0, 0, 1, 0, 0}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1}}},
	NV21:    {channels: [3]channel{{0, 0, 1, 0, 0}, {1, 1, 2, 1, 1}, {1, 0, 2, 1, 1}}},
	I420:    {channels: [3]channel{{0, 0, 1, 0, 0}, {1, 0, 1, 1, 1}, {2, 0, 1, 1, 1}}},
	I422:    {channels: [3]channel{{0, 0, 1, 0, 0}, {1, 0, 1, 1, 0}, {2, 0, 1, 1, 0}}},
	I444:    {channels: [3]channel{{0, 0, 1, 0, 0}, {1, 0, 1, 0, 0}, {2, 0, 1, 0, 0}}},
	YUY2:    {channels: [3]channel{{0, 0, 2, 0, 0}, {0, 1, 4, 1, 0}, {0, 3, 4, 1, 0}}},
	UYVY:    {channels: [3]channel{{0, 1, 2, 0, 0}, {0, 0, 4, 1, 0}, {0, 2, 4, 1, 0}}},
	P010:    {channels: [3]channel{{0, 0, 2, 0, 0}, {1, 0, 4, 1, 1}, {1, 2, 4, 1, 1}}, bits: 10, padding: 6},
	I420P10: {channels: [3]channel{{0, 0, 2, 0, 0}, {1, 0, 2, 1, 1}, {2, 0, 2, 1, 1}}, bits: 10},
}

func (l *colorLayout) reorder(img *image.NRGBA, f *Frame) {
	red, blue, step := l.channels[0].offset, l.channels[2].offset, l.channels[0].step
	for y := range f.Format.Size.Y {
		to := img.Pix[y*img.Stride:]
		for from := f.Row(0, y); len(from) > 0; from, to = from[step:], to[4:] {
			to[0], to[1], to[2], to[3] = from[red], from[1], from[blue], 0xff
			if l.alpha {
				to[3] = from[3]
			}
		}
	}
}

// decode works in fixed point, with 16 bits below a level of the output.
func (l *colorLayout) decode(img *image.NRGBA, f *Frame) {
	level := 1 << (max(l.bits, 8) - 8) // one step of an 8-bit sample
	foot, lumaSpan, chromaSpan := 16*level, 219*level, 224*level
	if f.Format.Color.Range == FullRange {
		foot, lumaSpan, chromaSpan = 0, 256*level-1, 256*level-1
	}
	gain := func(weight float64, span int) int { return int(math.Round(weight * 255 * 65536 / float64(span))) }
	weights := [...][2]float64{BT601: {0.299, 0.114}, BT709: {0.2126, 0.0722}, BT2020: {0.2627, 0.0593}}[f.Format.Color.Matrix]
	kr, kb := weights[0], weights[1]
	luma, redV, blueU := gain(1, lumaSpan), gain(2*(1-kr), chromaSpan), gain(2*(1-kb), chromaSpan)
	greenU, greenV := gain(2*kb*(1-kb)/(1-kr-kb), chromaSpan), gain(2*kr*(1-kr)/(1-kr-kb), chromaSpan)

	narrow := func(v int) byte { return byte(min(max(v>>16, 0), 255)) }
	for y := range f.Format.Size.Y {
		var rows [3][]byte
		for i, c := range l.channels {
			rows[i] = f.Row(c.plane, y>>c.down)[c.offset:]
		}
		for x := range f.Format.Size.X {
			gray := luma*(l.sample(rows[0], 0, x)-foot) + 1<<15
			u, v := l.sample(rows[1], 1, x)-128*level, l.sample(rows[2], 2, x)-128*level
			to := img.Pix[y*img.Stride+4*x:][:4]
			to[0], to[1], to[2], to[3] = narrow(gray+redV*v), narrow(gray-greenU*u-greenV*v), narrow(gray+blueU*u), 0xff
		}
	}
}

func (l *colorLayout) sample(row []byte, channel, x int) int {
	c := &l.channels[channel]
	at := x >> c.across * c.step
	if l.bits == 0 {
		return int(row[at])
	}
	return (int(row[at]) | int(row[at+1])<<8) >> l.padding
}
