package display

import (
	"errors"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
)

// sharedImage owns a buffer of an eglimage edge.
type sharedImage struct{ *egl.Image }

func (i sharedImage) Free() error { return i.Close() }

func (i sharedImage) Upload(src *frame.Frame) error {
	return i.Image.Upload(src.Planes[0].Data, src.Planes[0].Pitch)
}

// AllocImage makes a worker a [driver.ImageAllocator].
func (s *screen) AllocImage(f frame.Format, arrays bool) (frame.Buffer, error) {
	maker, err := s.images()
	if err != nil {
		return frame.Buffer{}, err
	}
	img, err := maker.NewImage(f.Size)
	if err != nil {
		return frame.Buffer{}, err
	}
	b := frame.Buffer{Memory: frame.DeviceMemory, Owner: sharedImage{img}}
	if arrays {
		if b.Planes[0], err = img.CUDA(); err != nil {
			return frame.Buffer{}, errors.Join(err, img.Close())
		}
	}
	return b, nil
}
