package egl

import (
	"context"
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/nap"
)

// colors gives CUeglColorFormats, whose names reverse the bytes: R,G,B,A is ABGR.
var colors = map[frame.Pixel]struct{ code, channels int }{
	frame.RGBA: {0x0E, 4},
	frame.BGRA: {0x06, 4},
	frame.NV12: {0x01, 1},
}

// pitchAlign divides every presented pitch. Others garble the picture without an error.
const pitchAlign = 64

// Producer presents CUDA memory to a stream.
type Producer struct {
	stream *Stream
	raw    cuda.Producer
	format frame.Format
}

// ConnectProducer connects CUDA as the producer of RGBA, BGRA or NV12 frames. Presenting is
// ordered with the work on the given CUstream.
func (s *Stream) ConnectProducer(f frame.Format, cuStream uintptr) (*Producer, error) {
	if _, ok := colors[f.Pixel]; !ok {
		return nil, fmt.Errorf("an EGLStream carries rgba, bgra or nv12, not %s", f.Pixel)
	}
	if err := s.display.CheckCUDA(); err != nil {
		return nil, err
	}
	if err := s.needConsumer(); err != nil {
		return nil, err
	}
	raw, err := cuda.ConnectProducer(uintptr(s.handle), f.Size, cuda.Stream(cuStream))
	if err != nil {
		return nil, s.explain(err)
	}
	return &Producer{stream: s, raw: raw, format: f}, nil
}

// Present puts a buffer into the stream. It must not be written until Return gives it
// back, nor freed until the producer is closed.
func (p *Producer) Present(b *frame.Buffer) error {
	if b.Memory != frame.DeviceMemory && b.Memory != frame.ZeroCopy { // managed memory crashes the driver
		return fmt.Errorf("an EGLStream carries device or zero-copy memory, not %s", b.Memory)
	}
	color, first := colors[p.format.Pixel], &b.Planes[0]
	f := cuda.EGLFrame{
		PlaneCount: p.format.Pixel.Planes(), IsArray: first.Array != 0,
		Size: p.format.Size, Pitch: first.Pitch, Channels: color.channels, Color: color.code,
	}
	for i, plane := range b.Planes[:f.PlaneCount] {
		if f.Planes[i] = plane.Array; f.IsArray {
			continue
		}
		if plane.Pitch%pitchAlign != 0 || plane.Pitch != first.Pitch {
			return fmt.Errorf("an EGLStream needs one pitch that is a multiple of %d, not %d", pitchAlign, plane.Pitch)
		}
		f.Planes[i] = plane.Ptr
	}
	return p.stream.explain(p.raw.Present(&f))
}

// Return waits until the consumer is done with a presented buffer, or a mailbox has
// replaced it. It returns the Ptr or Array of that buffer's first plane.
func (p *Producer) Return(ctx context.Context) (uintptr, error) {
	for {
		switch f, ok, err := p.raw.Return(); {
		case ok || err != nil:
			return f.Planes[0], p.stream.explain(err)
		case p.stream.disconnected():
			return 0, ErrDisconnected
		case ctx.Err() != nil:
			return 0, ctx.Err()
		}
		nap.For(pollPause)
	}
}

// Close disconnects the stream.
func (p *Producer) Close() error { return p.raw.Close() }

// Consumer takes a stream's frames into CUDA.
type Consumer struct {
	stream *Stream
	raw    cuda.Consumer
	paired bool // a producer has connected
}

// Acquired is a frame that a consumer may read until it releases it.
type Acquired struct {
	Size image.Point
	// Planes has pointers or arrays, as the producer chose, and Pitch for the first plane.
	// Take the pixel format from the producer: drivers label it inconsistently.
	Planes [frame.MaxPlanes]frame.Plane

	planes, channels int
	resource         cuda.Resource
}

// ConnectConsumer connects CUDA as the consumer of frames in device or zero-copy memory.
// Acquiring and releasing are ordered with the work on the given CUstream.
func (s *Stream) ConnectConsumer(m frame.Memory, cuStream uintptr) (*Consumer, error) {
	if err := s.display.CheckCUDA(); err != nil {
		return nil, err
	}
	raw, err := cuda.ConnectConsumer(uintptr(s.handle), m == frame.ZeroCopy, cuda.Stream(cuStream))
	if err != nil {
		return nil, s.explain(err)
	}
	return &Consumer{stream: s, raw: raw}, nil
}

// Acquire waits for the next frame.
func (c *Consumer) Acquire(ctx context.Context) (Acquired, error) {
	if !c.paired { // until then, the driver fails instead of waiting
		if err := c.stream.await(ctx, StateEmpty); err != nil {
			return Acquired{}, err
		}
		c.paired = true
	}
	for {
		switch resource, ok, err := c.raw.Acquire(waitSlice); {
		case err != nil:
			return Acquired{}, c.stream.explain(err)
		case ok:
			return locate(resource)
		case c.stream.disconnected():
			return Acquired{}, ErrDisconnected
		case ctx.Err() != nil:
			return Acquired{}, ctx.Err()
		}
	}
}

func locate(r cuda.Resource) (Acquired, error) {
	f, err := r.Frame()
	a := Acquired{Size: f.Size, planes: f.PlaneCount, channels: f.Channels, resource: r}
	for i, handle := range f.Planes[:min(f.PlaneCount, len(f.Planes))] {
		if f.IsArray {
			a.Planes[i].Array = handle
		} else {
			a.Planes[i].Ptr = handle
		}
	}
	a.Planes[0].Pitch = f.Pitch
	return a, err
}

// Release gives a frame back once the CUstream's work so far is done.
func (c *Consumer) Release(a Acquired) error { return c.stream.explain(c.raw.Release(a.resource)) }

// Close disconnects the stream.
func (c *Consumer) Close() error { return c.raw.Close() }
