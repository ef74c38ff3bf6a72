package display

import (
	"context"
	"errors"
	"image"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
)

// loan is an array that CUDA has from GL for one frame. The driver may give another array
// each time, so its surface is not kept.
type loan struct {
	stream   cuda.Stream // its own, because a buffer outlives the chain that writes it
	surface  cuda.Surface
	giveBack func() error
	out      bool
}

// start waits until readers on any stream may use the array.
func (l *loan) start(array uintptr, p *frame.Plane) (err error) {
	l.out = true
	if l.surface, err = cuda.NewSurface(array); err != nil {
		return err
	}
	*p = frame.Plane{Array: array, Surface: uint64(l.surface)}
	return l.stream.Sync()
}

func (l *loan) end() (err error) {
	if l.surface != 0 {
		err, l.surface = l.surface.Close(), 0
	}
	if l.out {
		err, l.out = errors.Join(err, l.giveBack()), false
	}
	return err
}

func (l *loan) close() error {
	if l.stream == 0 {
		return nil
	}
	return errors.Join(l.stream.Sync(), l.stream.Close())
}

// interopTarget is a texture that CUDA has mapped, except while GL draws on it.
type interopTarget struct {
	textureTarget
	resource cuda.Resource
	loan     loan
}

func (t *interopTarget) open(size image.Point) (err error) {
	if err := t.textureTarget.open(size); err != nil {
		return err
	}
	if t.loan.stream, err = cuda.NewStream(); err != nil {
		return err
	}
	t.loan.giveBack = func() error { return t.loan.stream.Unmap(t.resource) }
	t.resource, err = cuda.RegisterDrawnTexture(t.page.target.Name)
	return err
}

func (t *interopTarget) begin() error { return errors.Join(t.loan.end(), t.textureTarget.begin()) }

func (t *interopTarget) end(_ context.Context, p *frame.Plane) error {
	array, err := t.loan.stream.Map(t.resource)
	if err != nil {
		return err
	}
	return t.loan.start(array, p)
}

func (t *interopTarget) Free() error {
	return t.screen.with(func() error {
		defer t.page.delete()
		err := errors.Join(t.loan.end(), t.loan.close())
		if t.resource != 0 {
			err = errors.Join(err, t.resource.Close())
		}
		return err
	})
}

// streamTarget is both ends of an EGLStream from a producer surface to CUDA. Each buffer is a
// stream with one frame in it, so frames may wait, be dropped and be released in any order.
type streamTarget struct {
	screen   *screen
	stream   *egl.Stream
	consumer *egl.Consumer
	surface  *egl.Surface
	acquired egl.Acquired
	loan     loan
}

func (t *streamTarget) open(size image.Point) (err error) {
	if t.stream, err = t.screen.display.NewStream(egl.StreamOptions{FIFO: 1}); err != nil {
		return err
	}
	if t.loan.stream, err = cuda.NewStream(); err != nil {
		return err
	}
	if t.consumer, err = t.stream.ConnectConsumer(frame.DeviceMemory, uintptr(t.loan.stream)); err != nil {
		return err
	}
	t.loan.giveBack = func() error { return t.consumer.Release(t.acquired) }
	t.surface, err = t.stream.ConnectSurface(t.screen.canvas.(*offscreen).context, size)
	return err
}

func (t *streamTarget) begin() error { return errors.Join(t.loan.end(), t.surface.Bind()) }

func (t *streamTarget) end(ctx context.Context, p *frame.Plane) (err error) {
	if err := t.surface.Present(); err != nil {
		return err
	}
	if t.acquired, err = t.consumer.Acquire(ctx); err != nil {
		return err
	}
	if t.acquired.Planes[0].Array == 0 {
		t.loan.out = true
		return errors.New("this driver does not show a producer surface to CUDA as an array")
	}
	return t.loan.start(t.acquired.Planes[0].Array, p)
}

func (t *streamTarget) Free() error {
	return t.screen.with(func() error {
		err := t.loan.end()
		if t.surface != nil {
			err = errors.Join(err, t.surface.Close())
		}
		if t.consumer != nil {
			err = errors.Join(err, t.consumer.Close())
		}
		if t.stream != nil {
			err = errors.Join(err, t.stream.Close())
		}
		return errors.Join(err, t.loan.close())
	})
}
