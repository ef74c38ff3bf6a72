package nats

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"

	"github.com/eglpipe/eglpipe/frame"
)

var errJPEGFormat = errors.New("its JPEG has another format than it says")

// placeholder is the black picture that stands for none.
var placeholder = frame.Format{Pixel: frame.Gray8, Size: image.Pt(16, 16)}

// placeholderView stretches it over the source's picture, in whose pixels the results are.
func placeholderView(v *frame.View) frame.View {
	x, y := float64(v.SourceSize.X)/float64(placeholder.Size.X), float64(v.SourceSize.Y)/float64(placeholder.Size.Y)
	back := frame.Step{Matrix: frame.Matrix{{x, 0, (x - 1) / 2}, {0, y, (y - 1) / 2}, {0, 0, 1}}}
	return frame.View{SourceSize: v.SourceSize, Steps: []frame.Step{back}, Mount: v.Mount}
}

// jpegFormat is what a JPEG of such frames is decoded to. 4:2:0 samples go in as they are, and
// so keep their matrix and range.
func jpegFormat(f frame.Format) (frame.Format, bool) {
	to := frame.Format{Pixel: frame.I420, Size: f.Size, Color: frame.Color{Matrix: frame.BT601, Range: frame.FullRange}}
	switch f.Pixel {
	case frame.Gray8:
		return f, true
	case frame.NV12, frame.NV21, frame.I420:
		to.Color = f.Color
		return to, true
	case frame.RGB, frame.BGR, frame.RGBA, frame.BGRA, frame.RGBX, frame.BGRX:
		return to, true
	}
	return to, f.Pixel.IsYUV()
}

func appendRaw(b []byte, f *frame.Frame) []byte {
	for i := range f.Format.Pixel.Planes() {
		_, rows := f.Format.Plane(i)
		for y := range rows {
			b = append(b, f.Row(i, y)...)
		}
	}
	return b
}

// compressor keeps the storage for chroma that is not in planes.
type compressor struct{ cb, cr []byte }

func (c *compressor) appendJPEG(b []byte, f *frame.Frame, quality int) ([]byte, error) {
	picture, err := c.view(f)
	if err != nil {
		return b, err
	}
	to := bytes.NewBuffer(b)
	err = jpeg.Encode(to, picture, &jpeg.Options{Quality: quality})
	return to.Bytes(), err
}

func (c *compressor) view(f *frame.Frame) (image.Image, error) {
	bounds, luma := image.Rectangle{Max: f.Format.Size}, f.Planes[0]
	switch f.Format.Pixel {
	case frame.Gray8:
		return &image.Gray{Pix: luma.Data, Stride: luma.Pitch, Rect: bounds}, nil
	case frame.NV12, frame.NV21, frame.I420:
		c.gatherChroma(f)
		return &image.YCbCr{
			Y: luma.Data, YStride: luma.Pitch, Cb: c.cb, Cr: c.cr, CStride: (bounds.Dx() + 1) / 2,
			SubsampleRatio: image.YCbCrSubsampleRatio420, Rect: bounds,
		}, nil
	}
	picture, err := f.Image()
	if straight, ok := picture.(*image.NRGBA); ok {
		return (*image.RGBA)(straight), nil // the encoder's fast path, which leaves alpha out
	}
	return picture, err
}

func (c *compressor) gatherChroma(f *frame.Frame) {
	c.cb, c.cr = c.cb[:0], c.cr[:0]
	first, second := &c.cb, &c.cr
	if f.Format.Pixel == frame.NV21 {
		first, second = second, first
	}
	_, rows := f.Format.Plane(1)
	for y := range rows {
		if f.Format.Pixel == frame.I420 {
			c.cb, c.cr = append(c.cb, f.Row(1, y)...), append(c.cr, f.Row(2, y)...)
			continue
		}
		for row := f.Row(1, y); len(row) > 0; row = row[2:] {
			*first, *second = append(*first, row[0]), append(*second, row[1])
		}
	}
}

// pixels locates the planes of a picture, and allocates nothing for one that its bytes cannot hold.
func pixels(kind Content, format frame.Format, data []byte) (planes [frame.MaxPlanes]frame.Plane, err error) {
	if kind == JPEG {
		return decodeJPEG(format, data)
	}
	if len(data) != format.Bytes() {
		return planes, fmt.Errorf("%s takes %d bytes, and it has %d", format, format.Bytes(), len(data))
	}
	for i := range format.Pixel.Planes() {
		rowBytes, rows := format.Plane(i)
		planes[i], data = frame.Plane{Data: data[:rowBytes*rows], Pitch: rowBytes}, data[rowBytes*rows:]
	}
	return planes, nil
}

func decodeJPEG(format frame.Format, data []byte) (planes [frame.MaxPlanes]frame.Plane, err error) {
	// A block of 64 pixels takes two bits at the very least.
	if format.Bytes() > maxBody || format.Size.X*format.Size.Y > 256*len(data) {
		return planes, fmt.Errorf("%s is too large for a JPEG of %d bytes", format, len(data))
	}
	if !isBaseline(data) {
		return planes, errors.New("its picture is not a baseline JPEG")
	}
	if config, err := jpeg.DecodeConfig(bytes.NewReader(data)); err != nil {
		return planes, err
	} else if image.Pt(config.Width, config.Height) != format.Size {
		return planes, errors.New("its JPEG has another size than it says")
	} else if config.ColorModel != map[frame.Pixel]color.Model{frame.Gray8: color.GrayModel, frame.I420: color.YCbCrModel}[format.Pixel] {
		return planes, errJPEGFormat
	}
	picture, err := jpeg.Decode(bytes.NewReader(data))
	if err != nil {
		return planes, err
	}
	if p, ok := picture.(*image.Gray); ok && format.Pixel == frame.Gray8 {
		return [...]frame.Plane{{Data: p.Pix, Pitch: p.Stride}, {}, {}}, nil
	}
	if p, ok := picture.(*image.YCbCr); ok && format.Pixel == frame.I420 && p.SubsampleRatio == image.YCbCrSubsampleRatio420 {
		return [...]frame.Plane{{Data: p.Y, Pitch: p.YStride}, {Data: p.Cb, Pitch: p.CStride}, {Data: p.Cr, Pitch: p.CStride}}, nil
	}
	return planes, errJPEGFormat
}

// isBaseline goes through the segments as far as the one that starts the frame. A progressive JPEG
// would take five times its picture's memory to decode.
func isBaseline(data []byte) bool {
	const baseline, huffman, quantization = 0xc0, 0xc4, 0xdb // any other frame's marker lies between these
	for at := 2; at+4 <= len(data) && data[at] == 0xff; at += 2 + int(binary.BigEndian.Uint16(data[at+2:])) {
		if marker := data[at+1]; marker < quantization && marker != huffman || marker == 0xff {
			return marker == baseline
		}
	}
	return false
}
