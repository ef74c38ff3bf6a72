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
	_, colored := layouts[f.Format.Pixel]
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
			rowToYUV(line.Pix, frame.Color{Matrix: frame.BT601, Range: frame.FullRange})
		}
		for i, c := range layouts[f.Format.Pixel] {
			if y>>c.Down<<c.Down != y {
				continue
			}
			to := f.Row(c.Plane, y>>c.Down)
			for at, x := c.Offset, 0; at < len(to); at, x = at+c.Step, x+1<<c.Across {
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
	foot, luma, chroma := 16, 219.0/255, 224.0/255
	if c.Range == frame.FullRange {
		foot, luma, chroma = 0, 1, 1
	}
	fixed := func(scale float64, w [3]float64) [3]int {
		return [3]int{int(math.Round(scale * w[0] * 65536)), int(math.Round(scale * w[1] * 65536)), int(math.Round(scale * w[2] * 65536))}
	}
	mix := LumaChroma(c.Matrix)
	y, u, v := fixed(luma, mix[0]), fixed(chroma, mix[1]), fixed(chroma, mix[2])
	for p := pixels; len(p) >= 4; p = p[4:] {
		r, g, b := int(p[0]), int(p[1]), int(p[2])
		p[0] = byte(foot + (y[0]*r+y[1]*g+y[2]*b+1<<15)>>16)
		p[1] = byte(min(128+(u[0]*r+u[1]*g+u[2]*b+1<<15)>>16, 255))
		p[2] = byte(min(128+(v[0]*r+v[1]*g+v[2]*b+1<<15)>>16, 255))
	}
}
