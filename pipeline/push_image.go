package pipeline

import (
	"errors"
	"image"
	"image/draw"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

var subsamplings = map[image.YCbCrSubsampleRatio]frame.Pixel{
	image.YCbCrSubsampleRatio420: frame.I420,
	image.YCbCrSubsampleRatio422: frame.I422,
	image.YCbCrSubsampleRatio444: frame.I444,
}

// planesOf gives an image's own planes, or false if no pixel format describes them.
func planesOf(img image.Image) (f frame.Format, planes [frame.MaxPlanes]frame.Plane, ok bool) {
	switch img := img.(type) {
	case *image.Gray:
		f.Pixel, planes[0] = frame.Gray8, frame.Plane{Data: img.Pix, Pitch: img.Stride}
	case *image.Gray16: // but for the order of its bytes
		f.Pixel, planes[0] = frame.Gray16, frame.Plane{Data: img.Pix, Pitch: img.Stride}
	case *image.NRGBA:
		f.Pixel, planes[0] = frame.RGBA, frame.Plane{Data: img.Pix, Pitch: img.Stride}
	case *image.RGBA:
		if img.Opaque() { // else its colours are multiplied by alpha
			f.Pixel, planes[0] = frame.RGBA, frame.Plane{Data: img.Pix, Pitch: img.Stride}
		}
	case *image.YCbCr:
		if at := img.Rect.Min; at.X >= 0 && at.Y >= 0 && (at.X|at.Y)%2 == 0 { // else it starts inside a chroma sample
			f.Pixel, f.Color = subsamplings[img.SubsampleRatio], frame.Color{Matrix: frame.BT601, Range: frame.FullRange}
			planes[0] = frame.Plane{Data: img.Y, Pitch: img.YStride}
			planes[1], planes[2] = frame.Plane{Data: img.Cb, Pitch: img.CStride}, frame.Plane{Data: img.Cr, Pitch: img.CStride}
		}
	}
	return f, planes, f.Pixel != 0
}

func (p *parcel) copyImage(img image.Image) (err error) {
	if img == nil {
		return errors.New("the image is nil")
	}
	format, planes, native := planesOf(img)
	if format.Size = img.Bounds().Size(); !native {
		format.Pixel = frame.RGBA
	}
	f := p.frame
	if f.Format, err = completeFormat(format); err != nil {
		return err
	}
	p.copied, p.storage, f.Memory = true, slices.Grow(p.storage[:0], f.Format.Bytes()), Host
	rest := p.storage[:f.Format.Bytes()]
	for i := range f.Format.Pixel.Planes() {
		rowBytes, rows := f.Format.Plane(i)
		f.Planes[i], rest = frame.Plane{Data: rest[:rowBytes*rows], Pitch: rowBytes}, rest[rowBytes*rows:]
		for y := 0; native && y < rows; y++ {
			copy(f.Row(i, y), planes[i].Data[y*planes[i].Pitch:])
		}
	}
	switch data := f.Planes[0].Data; {
	case !native:
		to := &image.NRGBA{Pix: data, Stride: f.Planes[0].Pitch, Rect: img.Bounds()}
		draw.Draw(to, to.Rect, img, to.Rect.Min, draw.Src)
	case f.Format.Pixel == frame.Gray16:
		for i := 0; i < len(data); i += 2 {
			data[i], data[i+1] = data[i+1], data[i]
		}
	}
	return nil
}
