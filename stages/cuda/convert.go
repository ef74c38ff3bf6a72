package cuda

import (
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sampler"
)

// Convert changes the pixel format.
type Convert struct {
	Format frame.Pixel `key:"format" required:"true" enum:"rgb,bgr,rgba,bgra,gray8,gray16,nv12,i420" doc:"The pixel format to write."`
}

// Spec implements [pipeline.Stage].
func (Convert) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type:   "convert",
		Doc:    "Changes the pixel format, with the stream's own colour matrix and range.",
		Device: device.Open,
	}
}

// Plan implements [pipeline.Operator].
func (c Convert) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	job, err := c.job(in[0].Format)
	if err != nil {
		return pipeline.Contract{}, err
	}
	return contract(job, nil)
}

func (c Convert) job(from frame.Format) (sampler.Job, error) {
	if !sampler.Writes(c.Format) {
		return sampler.Job{}, pipeline.KeyErrorf("format", "format %q cannot be written; use rgba, nv12 or another that convert lists", c.Format)
	}
	to := frame.Format{Pixel: c.Format, Size: from.Size}
	if to.Pixel.IsYUV() {
		to.Color = yuvColor(from)
	}
	return sampler.Job{From: from, To: to}, nil
}

// yuvColor keeps the colour of a YUV input. Any other gets what players assume of
// untagged video of its size.
func yuvColor(in frame.Format) frame.Color {
	switch {
	case in.Pixel.IsYUV():
		return in.Color
	case in.Size.Y > 576:
		return frame.Color{Matrix: frame.BT709, Range: frame.LimitedRange}
	}
	return frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}
}
