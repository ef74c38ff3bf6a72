package cuda

import (
	"context"
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sampler"
)

// contract plans an operator that is one job of the sampler. A nil view keeps the input's.
func contract(job sampler.Job, view *frame.View, notes ...string) (pipeline.Contract, error) {
	if !sampler.Reads(job.From.Pixel) {
		return pipeline.Contract{}, pipeline.KeyErrorf("from", "the input is %s, not a picture; read the stage before it", job.From)
	}
	return pipeline.Contract{
		Access: pipeline.OnDevice,
		Inputs: []pipeline.Needs{{Gathers: job.Gathers()}},
		Format: job.To,
		View:   view,
		Arrays: true,
		Notes:  notes,
		Work:   sampling{job},
	}, nil
}

// keepFormat is the output of a geometric stage: its input's format where that can be
// written, else RGBA with a note.
func keepFormat(in frame.Format, size image.Point) (frame.Format, []string) {
	if sampler.Writes(in.Pixel) {
		in.Size = size
		return in, nil
	}
	return frame.Format{Pixel: frame.RGBA, Size: size}, []string{fmt.Sprintf("%s can only be read, so the output is rgba", in.Pixel)}
}

// sampling is the [pipeline.Work] of one job.
type sampling struct{ job sampler.Job }

// Fuse implements [pipeline.Fuser].
func (s sampling) Fuse(next pipeline.Work) (pipeline.Work, bool) {
	then, ok := next.(sampling)
	if ok {
		then.job, ok = s.job.Then(then.job)
	}
	return then, ok
}

// Kernel implements [pipeline.Launcher].
func (s sampling) Kernel() *frame.Kernel { return s.job.Kernel() }

func (s sampling) Start(env *pipeline.Env) (pipeline.Worker, error) {
	launcher, err := s.job.Load(env.Device)
	if err != nil {
		return nil, err
	}
	return &worker{launcher, env.Stream}, nil
}

type worker struct {
	launcher *sampler.Launcher
	stream   frame.Stream
}

func (w *worker) Process(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
	return w.launcher.Launch(w.stream, out, in[0])
}

func (*worker) Close() error { return nil }
