package pipeline

import (
	"context"
	"errors"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
)

// copyInto makes and counts a copy. Every copy between places is made here.
func (c *chain) copyInto(ctx context.Context, p *place, src *frame.Frame) (*frame.Frame, error) {
	start := c.tracing.now()
	dst, err := c.pools[p].Get(ctx)
	if err != nil {
		return nil, err
	}
	describeLike(dst, src)
	dst.Packets = append(dst.Packets[:0], src.Packets...)
	if p.from.onlyGL() || p.image != nil && !p.arrays || p.memory != DeviceMemory && src.Memory != DeviceMemory {
		err = copyOnCPU(ctx, dst, src)
	} else {
		err = copyOnGPU(ctx, c.stream, c.timer, dst, src)
	}
	if err != nil {
		dst.Release()
		return nil, err
	}
	c.wires[p.payer].counts.copied(src.Format.Bytes())
	c.tracing.copied(dst, start)
	return dst, nil
}

// describeLike gives a copy the stamps and results of its original.
func describeLike(dst, src *frame.Frame) {
	dst.Meta = src.Meta
	dst.Results.Reset()
	dst.Results.Merge(&src.Results)
}

func copyOnCPU(ctx context.Context, dst, src *frame.Frame) error {
	if err := errors.Join(src.BeginRead(ctx, nil), dst.BeginWrite(ctx, nil)); err != nil {
		return err
	}
	dst.EndWrite(frame.Fence{})
	switch DeviceMemory {
	case dst.Memory:
		return dst.Owner.(driver.Uploader).Upload(src)
	case src.Memory:
		return src.Owner.(driver.Downloader).Download(dst)
	}
	frame.CopyPixels(dst, src)
	return nil
}

func copyOnGPU(ctx context.Context, s frame.Stream, timer *gpuTrace, dst, src *frame.Frame) error {
	if err := errors.Join(beginRead(ctx, s, src), beginWrite(ctx, s, dst)); err != nil {
		return err
	}
	timer.startCopy(dst)
	err := errors.Join(s.Copy(dst, src), detach(s, src), detach(s, dst))
	timer.stop()
	fence, signalErr := s.Signal()
	src.EndRead(fence)
	dst.EndWrite(fence)
	return errors.Join(err, signalErr)
}

// beginRead and beginWrite prepare a frame for work on s, or for the CPU if s is nil.
// Managed memory belongs to the host except between one of them and detach.
func beginRead(ctx context.Context, s frame.Stream, f *frame.Frame) error {
	if err := f.BeginRead(ctx, s); err != nil {
		return err
	}
	return attach(s, f)
}

func beginWrite(ctx context.Context, s frame.Stream, f *frame.Frame) error {
	if err := f.BeginWrite(ctx, s); err != nil {
		return err
	}
	return attach(s, f)
}

func attach(s frame.Stream, f *frame.Frame) error {
	if s == nil || f.Memory != Managed {
		return nil
	}
	return s.Attach(f)
}

func detach(s frame.Stream, f *frame.Frame) error {
	if s == nil || f.Memory != Managed {
		return nil
	}
	return s.Detach(f)
}
