package bench

import (
	"context"
	"errors"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// CopyBandwidth measures large copies within the device's memory, in bytes read plus bytes
// written a second. On the CPU, that is one core's memcpy.
func CopyBandwidth(d frame.Device) (float64, error) {
	f := frame.Format{Pixel: frame.RGBA, Size: image.Pt(8192, 1024)} // 32 MiB
	if gpu := d.Abilities(); gpu.CUDA && !gpu.Integrated {
		f.Size.Y *= 8
	}
	return FrameCopyBandwidth(d, f)
}

// FrameCopyBandwidth is like [CopyBandwidth], for frames of one format.
func FrameCopyBandwidth(d frame.Device, f frame.Format) (float64, error) {
	start := func(env *pipeline.Env) (pipeline.Worker, error) { return copier{env.Stream}, nil }
	t, err := newTrial(d, pipeline.WorkFunc(start), f, f)
	if err != nil {
		return 0, err
	}
	median, err := t.Median()
	return 2 * float64(f.Bytes()) / median.Seconds(), errors.Join(err, t.Close())
}

type copier struct{ stream frame.Stream }

func (c copier) Process(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
	return c.stream.Copy(out, in[0])
}

func (copier) Close() error { return nil }
