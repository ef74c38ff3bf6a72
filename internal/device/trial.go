package device

import (
	"context"
	"errors"
	"image"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// TrialFormat is that of the frame with which a hand-over is tried.
var TrialFormat = frame.Format{Pixel: frame.RGBA, Size: image.Pt(64, 64)}

// trialTime bounds the trial of a driver that connects a stream and then moves nothing.
const trialTime = 5 * time.Second

// Try gives a hand-over a stream of the GPU and one small frame, because drivers differ from
// their documents. Without alloc, the frame lies in device memory.
func Try(alloc func(frame.Format) (frame.Buffer, error), handOver func(context.Context, frame.Stream, *frame.Frame) error) (err error) {
	d, err := openGPU()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	if alloc == nil {
		alloc = func(f frame.Format) (frame.Buffer, error) { return frame.NewBuffer(f, frame.DeviceMemory, 1, d.Alloc) }
	}
	pool, err := frame.NewPool(TrialFormat, 1, alloc)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	s, err := d.NewStream()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	ctx, cancel := context.WithTimeout(context.Background(), trialTime)
	defer cancel()
	f, err := pool.Get(ctx)
	if err != nil {
		return err
	}
	defer f.Release()
	return handOver(ctx, s, f)
}

func (d *gpu) Supports(v frame.Via) error {
	if v == frame.EGLStream {
		return Try(nil, d.tryConduit)
	}
	b, err := d.AllocImage(TrialFormat)
	if err != nil {
		return err
	}
	return b.Owner.Free()
}
