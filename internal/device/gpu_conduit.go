package device

import (
	"context"
	"errors"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
)

// conduit presents each frame as its [Pages].
type conduit struct {
	stream   *egl.Stream
	consumer *egl.Consumer
	producer *egl.Producer

	acquired egl.Acquired
	seen     frame.Frame // the consumer's view
}

func (*gpu) OpenConduit(like *frame.Frame, s frame.Stream) (driver.Conduit, error) {
	display, err := egl.Open()
	if err != nil {
		return nil, err
	}
	c := &conduit{}
	if c.stream, err = display.NewStream(egl.StreamOptions{FIFO: 1}); err != nil {
		return nil, err
	}
	if c.consumer, err = c.stream.ConnectConsumer(like.Memory, s.Handle()); err == nil {
		c.producer, err = c.stream.ConnectProducer(Pages(like), s.Handle())
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *conduit) Take(ctx context.Context, f *frame.Frame) (_ *frame.Frame, err error) {
	pages := AsPages(&f.Buffer)
	if err := c.producer.Present(&pages); err != nil {
		return nil, err
	}
	if c.acquired, err = c.consumer.Acquire(ctx); err != nil {
		return nil, err
	}
	base, _, err := FromPages(&c.acquired)
	if err != nil {
		return nil, err
	}
	c.seen.Format, c.seen.Meta, c.seen.Results, c.seen.Memory = f.Format, f.Meta, f.Results, f.Memory
	for i, p := range f.Planes[:f.Format.Pixel.Planes()] {
		c.seen.Planes[i] = frame.Plane{Ptr: base + (p.Ptr - f.Planes[0].Ptr), Pitch: p.Pitch}
	}
	return &c.seen, nil
}

func (c *conduit) Return(ctx context.Context) error {
	if err := c.consumer.Release(c.acquired); err != nil {
		return err
	}
	_, err := c.producer.Return(ctx)
	return err
}

func (c *conduit) Close() (err error) {
	if c.producer != nil {
		err = c.producer.Close()
	}
	if c.consumer != nil {
		err = errors.Join(err, c.consumer.Close())
	}
	return errors.Join(err, c.stream.Close())
}

func (d *gpu) tryConduit(ctx context.Context, s frame.Stream, f *frame.Frame) error {
	c, err := d.OpenConduit(f, s)
	if err != nil {
		return err
	}
	if _, err = c.Take(ctx, f); err == nil {
		err = c.Return(ctx)
	}
	return errors.Join(err, c.Close())
}
