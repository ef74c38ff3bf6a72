package egl

import (
	"errors"
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
)

// AllocFrame allocates a frame that a [Producer] can present, in device or zero-copy memory.
// Its Owner frees it. A program with CUDA code of its own can present that code's memory.
func AllocFrame(f frame.Format, m frame.Memory) (*frame.Frame, error) {
	if _, err := cuda.Start(); err != nil {
		return nil, lacking(err.Error())
	}
	b, err := frame.NewBuffer(f, m, pitchAlign, func(size int, m frame.Memory) (frame.Block, error) {
		switch m {
		case frame.DeviceMemory:
			return cuda.AllocDevice(size)
		case frame.ZeroCopy:
			return cuda.AllocPinned(size)
		}
		return frame.Block{}, errors.New("an EGLStream carries only device or zero-copy memory")
	})
	if err != nil {
		return nil, err
	}
	return &frame.Frame{Format: f, Buffer: b}, nil
}

// Buffer locates what has been acquired as a frame of the producer's pixel format. It refuses
// a format of another shape.
func (a *Acquired) Buffer(p frame.Pixel) (frame.Buffer, error) {
	if color, known := colors[p]; !known || a.planes != p.Planes() || a.channels != color.channels {
		return frame.Buffer{}, fmt.Errorf("the producer's frames have %d planes and %d channels in the first, so they are not %s", a.planes, a.channels, p)
	}
	b := frame.Buffer{Memory: frame.DeviceMemory, Planes: a.Planes}
	for i := range a.planes {
		b.Planes[i].Pitch = a.Planes[0].Pitch
	}
	return b, nil
}

// Copy copies between frames of one format, in any memory, on the default CUstream, and waits.
func Copy(dst, src *frame.Frame) error {
	if _, err := cuda.Start(); err != nil {
		return lacking(err.Error())
	}
	if dst.Format != src.Format {
		return fmt.Errorf("cannot copy %s to %s", src.Format, dst.Format)
	}
	const defaultStream = cuda.Stream(0)
	return errors.Join(defaultStream.Copy(&dst.Buffer, &src.Buffer, src.Format), defaultStream.Sync())
}

// Image downloads an acquired RGBA or BGRA frame. The consumer must be on the default CUstream.
func (a *Acquired) Image(p frame.Pixel) (*image.RGBA, error) {
	if p != frame.RGBA && p != frame.BGRA {
		return nil, fmt.Errorf("only rgba and bgra frames become images, not %s", p)
	}
	b, err := a.Buffer(p)
	if err != nil {
		return nil, err
	}
	img, format := image.NewRGBA(image.Rectangle{Max: a.Size}), frame.Format{Pixel: p, Size: a.Size}
	into := &frame.Frame{Format: format, Buffer: frame.Buffer{Memory: frame.Host}}
	into.Planes[0] = frame.Plane{Data: img.Pix, Pitch: img.Stride}
	if err := Copy(into, &frame.Frame{Format: format, Buffer: b}); err != nil {
		return nil, err
	}
	for i := 0; p == frame.BGRA && i < len(img.Pix); i += 4 {
		img.Pix[i], img.Pix[i+2] = img.Pix[i+2], img.Pix[i]
	}
	return img, nil
}
