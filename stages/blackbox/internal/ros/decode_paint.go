package ros

import (
	"encoding/binary"
	"image"
	"image/draw"
	"math"

	"github.com/eglpipe/eglpipe/frame"
)

// decodedImage is what a codec has made of a CompressedImage.
type decodedImage struct {
	image   image.Image
	swapped bool       // red and blue
	inverse [2]float32 // a and b, where a sample v stands for a depth of a/(v-b)
}

func (d *decodedImage) copyTo(f *frame.Frame) {
	natural, _ := naturalFormat(d.image)
	_, colored := paintLayouts[f.Format.Pixel]
	switch img := d.image.(type) {
	case *image.YCbCr:
		if f.Format == natural {
			fillPlane(f, 0, img.Y, img.YStride)
			fillPlane(f, 1, img.Cb, img.CStride)
			fillPlane(f, 2, img.Cr, img.CStride)
			return
		}
	case *image.Gray:
		if f.Format == natural || !colored {
			fillPlane(f, 0, img.Pix, img.Stride)
			return
		}
	case *image.Gray16:
		if f.Format.IsFloats() {
			d.depths(f, img)
			return
		}
		if !colored {
			(&storedRows{data: img.Pix, step: img.Stride, bigEndian: true}).copyTo(f)
			return
		}
	}
	d.paint(f)
}

func fillPlane(f *frame.Frame, plane int, from []byte, step int) {
	_, rows := f.Format.Plane(plane)
	for y := range rows {
		copy(f.Row(plane, y), from[y*step:])
	}
}

func (d *decodedImage) depths(f *frame.Frame, img *image.Gray16) {
	for y := range f.Format.Size.Y {
		row := f.Row(0, y)
		for x := range f.Format.Size.X {
			depth := float32(math.NaN())
			if v := img.Gray16At(x, y).Y; v != 0 {
				depth = d.inverse[0] / (float32(v) - d.inverse[1])
			}
			binary.LittleEndian.PutUint32(row[4*x:], math.Float32bits(depth))
		}
	}
}

// paintChannel has a sample every step bytes, each for 1<<across by 1<<down pixels.
type paintChannel struct{ plane, offset, step, across, down int }

// paintLayouts locates red, green, blue and alpha, or Y, U and V.
var paintLayouts = map[frame.Pixel][]paintChannel{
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

// paint converts by way of one row of RGBA. A block takes the chroma of its first pixel, since a JPEG's
// own is no finer.
func (d *decodedImage) paint(f *frame.Frame) {
	width := f.Format.Size.X
	line := image.NewRGBA(image.Rect(0, 0, width, 1))
	for y := range f.Format.Size.Y {
		d.readRow(line, y)
		switch {
		case f.Format.Pixel.IsYUV():
			rowToYUV(line.Pix, f.Format.Color)
		case f.Format.Pixel == frame.Gray8:
			rowToYUV(line.Pix, frame.Color{Matrix: frame.BT601, Range: frame.Full})
		}
		for i, c := range paintLayouts[f.Format.Pixel] {
			if y>>c.down<<c.down != y {
				continue
			}
			to := f.Row(c.plane, y>>c.down)
			for at, x := c.offset, 0; at < len(to); at, x = at+c.step, x+1<<c.across {
				to[at] = line.Pix[4*min(x, width-1)+i]
			}
		}
	}
}

func (d *decodedImage) readRow(line *image.RGBA, y int) {
	switch img := d.image.(type) {
	case *image.NRGBA: // drawing would multiply by alpha
		copy(line.Pix, img.Pix[y*img.Stride:])
	case *image.NRGBA64:
		everyOther(line.Pix, img.Pix[y*img.Stride:])
	default:
		draw.Draw(line, line.Rect, img, image.Pt(0, y), draw.Src)
	}
	for p := line.Pix; d.swapped && len(p) > 0; p = p[4:] {
		p[0], p[2] = p[2], p[0]
	}
}

// rowToYUV works in fixed point, with 16 bits below a level.
func rowToYUV(pixels []byte, c frame.Color) {
	weights := [...][2]float64{frame.BT601: {0.299, 0.114}, frame.BT709: {0.2126, 0.0722}, frame.BT2020: {0.2627, 0.0593}}[c.Matrix]
	kr, kb := weights[0], weights[1]
	foot, luma, chroma := 16, 219.0/255, 224.0/255
	if c.Range == frame.Full {
		foot, luma, chroma = 0, 1, 1
	}
	fixed := func(scale, r, g, b float64) [3]int {
		return [3]int{int(math.Round(scale * r * 65536)), int(math.Round(scale * g * 65536)), int(math.Round(scale * b * 65536))}
	}
	kg := 1 - kr - kb
	y, u, v := fixed(luma, kr, kg, kb), fixed(chroma/(2-2*kb), -kr, -kg, 1-kb), fixed(chroma/(2-2*kr), 1-kr, -kg, -kb)
	for p := pixels; len(p) >= 4; p = p[4:] {
		r, g, b := int(p[0]), int(p[1]), int(p[2])
		p[0] = byte(foot + (y[0]*r+y[1]*g+y[2]*b+1<<15)>>16)
		p[1] = byte(min(128+(u[0]*r+u[1]*g+u[2]*b+1<<15)>>16, 255))
		p[2] = byte(min(128+(v[0]*r+v[1]*g+v[2]*b+1<<15)>>16, 255))
	}
}
