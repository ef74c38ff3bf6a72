package capture

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/unixsock"
	"github.com/eglpipe/eglpipe/pipeline"
)

const (
	streamFIFO = 2
	streamPoll = 250 * time.Microsecond
	// producerTime keeps a program that takes the descriptor and does nothing from shutting others out.
	producerTime = 10 * time.Second
)

// streamConsumer is one producer's EGLStream. It closes when the reader and every frame are
// done with it.
type streamConsumer struct {
	stream  *egl.Stream
	work    frame.Stream
	offered time.Time

	mu       sync.Mutex // frames come back on any goroutine
	consumer *egl.Consumer
	refs     int
	idle     []*acquisition
}

type acquisition struct {
	egl.Acquired
	frame *frame.Frame
}

// offerStream sends the descriptor, and closes the connection, which has no other job.
func offerStream(d *egl.Display, gpu frame.Device, conn *unixsock.Conn) (_ *streamConsumer, err error) {
	defer conn.Close()
	c := &streamConsumer{refs: 1, offered: time.Now()}
	if c.stream, err = d.NewStream(egl.StreamOptions{FIFO: streamFIFO}); err != nil {
		return nil, err
	}
	fd, err := c.stream.Export()
	if err == nil {
		err = conn.Send([]byte{0}, fd)
		unixsock.CloseFD(fd)
	}
	if err == nil {
		c.work, err = gpu.NewStream()
	}
	if err == nil {
		c.consumer, err = c.stream.ConnectConsumer(frame.DeviceMemory, c.work.Handle())
	}
	if err != nil {
		c.release()
		return nil, err
	}
	return c, nil
}

// take lets the driver wait only while no frame is out. The producer may need one back
// before it can present the next, and an end of a stream takes one call at a time.
func (c *streamConsumer) take(ctx context.Context, pixel frame.Pixel) (*frame.Frame, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		state, err := c.stream.State()
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if state == egl.StateDisconnected || state < egl.StateEmpty && time.Since(c.offered) > producerTime {
			return nil, egl.ErrDisconnected
		}
		if state == egl.StateNewFrame || state >= egl.StateEmpty && c.refs == 1 {
			return c.acquire(ctx, pixel)
		}
		c.mu.Unlock()
		time.Sleep(streamPoll)
		c.mu.Lock()
	}
}

func (c *streamConsumer) acquire(ctx context.Context, pixel frame.Pixel) (_ *frame.Frame, err error) {
	if len(c.idle) == 0 {
		a := &acquisition{}
		a.frame, c.idle = frame.Borrow(func(*frame.Frame) { c.giveBack(a) }), append(c.idle, a)
	}
	a := c.idle[len(c.idle)-1]
	if a.Acquired, err = c.consumer.Acquire(ctx); err != nil {
		return nil, err
	}
	f := a.frame
	if f.Buffer, err = a.Buffer(pixel); err != nil {
		return nil, &pipeline.KeyError{Key: "format", Err: err}
	}
	for i := 0; i < pixel.Planes() && f.Planes[i].Array != 0; i++ {
		surface, err := cuda.NewSurface(f.Planes[i].Array)
		if err != nil {
			return nil, err
		}
		if f.Planes[i].Surface = uint64(surface); pixel == frame.NV12 {
			f.Planes[i].Texel = 1 + i
		}
	}
	fence, err := c.work.Signal()
	if err != nil {
		return nil, err
	}
	f.Format, c.idle = frame.Format{Pixel: pixel, Size: a.Size}, c.idle[:len(c.idle)-1]
	f.EndWrite(fence)
	c.refs++
	return f.Retain(), nil
}

// giveBack and release ignore errors, which only say that the producer has gone.
func (c *streamConsumer) giveBack(a *acquisition) {
	c.mu.Lock()
	for _, p := range a.frame.Planes {
		if p.Surface != 0 {
			_ = cuda.Surface(p.Surface).Close()
		}
	}
	_ = c.consumer.Release(a.Acquired)
	c.idle = append(c.idle, a)
	c.mu.Unlock()
	c.release()
}

func (c *streamConsumer) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.refs--; c.refs > 0 {
		return
	}
	if c.consumer != nil {
		_ = c.consumer.Close()
	}
	if _ = c.stream.Close(); c.work != nil {
		_ = c.work.Close()
	}
}
