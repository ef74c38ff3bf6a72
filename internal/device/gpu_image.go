package device

import (
	"errors"
	"image"
	"sync"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
)

// imageContext owns the textures behind the images of every graph in the process.
var imageContext = sync.OnceValues(func() (*egl.Context, error) {
	display, err := egl.Open()
	if err != nil {
		return nil, err
	}
	if err := display.CheckCUDA(); err != nil {
		return nil, err
	}
	return display.NewContext()
})

// planeImages holds each plane's raw rows in an RGBA texture, so that one kind of image
// serves every pixel format.
type planeImages []*egl.Image

func (images planeImages) Free() (err error) {
	for _, img := range images {
		err = errors.Join(err, img.Close())
	}
	return err
}

func (*gpu) AllocImage(f frame.Format) (frame.Buffer, error) {
	context, err := imageContext()
	if err != nil {
		return frame.Buffer{}, err
	}
	b := frame.Buffer{Memory: frame.DeviceMemory}
	var images planeImages
	for i := range f.Pixel.Planes() {
		rowBytes, rows := f.Plane(i)
		img, err := context.NewImage(image.Pt(ceilDiv(rowBytes, cuda.TexelBytes), rows))
		if err == nil {
			images = append(images, img)
			b.Planes[i], err = img.CUDA()
		}
		if err != nil {
			return frame.Buffer{}, errors.Join(err, images.Free())
		}
	}
	b.Owner = images
	return b, nil
}
