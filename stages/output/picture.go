package output

import (
	"image"
	"image/jpeg"
	"image/png"
	"io"

	"github.com/eglpipe/eglpipe/frame"
)

type pngFile struct{}

func (pngFile) stores(p frame.Pixel) frame.Pixel {
	switch p {
	case frame.Gray8, frame.Gray16, frame.RGBA:
		return p
	case frame.BGRA:
		return frame.RGBA
	}
	return frame.RGB
}

func (pngFile) newEncoder() encoder {
	var view pictureView
	// The default level takes several times as long, for a tenth less.
	e := png.Encoder{CompressionLevel: png.BestSpeed, BufferPool: new(pngBuffer)}
	return func(w io.Writer, f *frame.Frame) error { return e.Encode(w, view.of(f)) }
}

// pngBuffer is a pool of one.
type pngBuffer struct{ kept *png.EncoderBuffer }

func (b *pngBuffer) Get() *png.EncoderBuffer  { return b.kept }
func (b *pngBuffer) Put(e *png.EncoderBuffer) { b.kept = e }

type jpegFile struct{ quality int }

func (jpegFile) stores(p frame.Pixel) frame.Pixel {
	if p == frame.Gray16 {
		return frame.Gray8
	}
	return pngFile{}.stores(p)
}

func (j jpegFile) newEncoder() encoder {
	var view pictureView
	return func(w io.Writer, f *frame.Frame) error {
		picture := view.of(f)
		if straight, ok := picture.(*image.NRGBA); ok {
			picture = (*image.RGBA)(straight) // the encoder's fast path, which leaves alpha out
		}
		return jpeg.Encode(w, picture, &jpeg.Options{Quality: j.quality})
	}
}

// pictureView shows frames as Go images. It copies only those whose byte order has no
// match in package image.
type pictureView struct{ scratch []byte }

func (v *pictureView) of(f *frame.Frame) image.Image {
	bounds, plane := image.Rectangle{Max: f.Format.Size}, f.Planes[0]
	switch f.Format.Pixel {
	case frame.Gray8:
		return &image.Gray{Pix: plane.Data, Stride: plane.Pitch, Rect: bounds}
	case frame.RGBA:
		return &image.NRGBA{Pix: plane.Data, Stride: plane.Pitch, Rect: bounds}
	case frame.Gray16:
		v.scratch = v.scratch[:0]
		for y := range bounds.Dy() {
			for row := f.Row(0, y); len(row) > 0; row = row[2:] {
				v.scratch = append(v.scratch, row[1], row[0])
			}
		}
		return &image.Gray16{Pix: v.scratch, Stride: 2 * bounds.Dx(), Rect: bounds}
	}
	v.scratch = v.scratch[:0]
	for y := range bounds.Dy() {
		for row := f.Row(0, y); len(row) > 0; row = row[3:] {
			v.scratch = append(v.scratch, row[0], row[1], row[2], 0xff)
		}
	}
	return &image.NRGBA{Pix: v.scratch, Stride: 4 * bounds.Dx(), Rect: bounds}
}
