package cuda

import (
	"context"
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sampler"
)

// contract plans an operator that is one job of the sampler. A nil view keeps the input's.
func contract(job sampler.Job, view *frame.View, notes ...string) (pipeline.Contract, error) {
	if !sampler.Reads(job.From.Pixel) && !job.From.Pixel.IsBayer() {
		return pipeline.Contract{}, pipeline.KeyErrorf("from", "the input is %s, not a picture; read the stage before it", job.From)
	}
	var needs pipeline.Needs
	if from := job.From; from.Pixel.IsBayer() {
		if min(from.Size.X, from.Size.Y) < 3 {
			return pipeline.Contract{}, pipeline.KeyErrorf("from", "the input is %s, but interpolating its colours needs 3x3 pixels; capture a larger frame", from)
		}
		if job.Maps() {
			needs.Convert, job.From.Pixel = Convert{Format: frame.RGBA}, frame.RGBA
		}
	}
	needs.Gathers = job.Gathers()
	return pipeline.Contract{
		Access: pipeline.OnDevice,
		Inputs: []pipeline.Needs{needs},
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

// remap plans a geometric stage, from its map and the matrix that leads back through it.
func remap(in pipeline.Feed, m sampler.Map, back frame.Matrix, size image.Point) (pipeline.Contract, error) {
	to, notes := keepFormat(in.Format, size)
	return contract(sampler.Job{From: in.Format, To: to, Map: m}, viewBehind(in, back, size), notes...)
}

func viewBehind(in pipeline.Feed, back frame.Matrix, size image.Point) *frame.View {
	forward, _ := back.Inverse()
	return in.View.After(frame.Step{Matrix: back}, in.View.Camera.Moved(forward, size))
}

// sampling is the [pipeline.Work] of one job.
type sampling struct{ job sampler.Job }

// Fuse gives the planner the work of this stage and the next in one pass, if the picture allows it.
func (s sampling) Fuse(next pipeline.Work) (pipeline.Work, bool) {
	then, ok := next.(sampling)
	if ok {
		then.job, ok = s.job.Then(then.job)
	}
	return then, ok
}

// Kernel tells the planner that the worker makes this one launch a frame, which it may tune.
func (s sampling) Kernel() *frame.Kernel {
	if back, ok := s.job.Moves(); ok {
		return ops.Find[moveArgs]("move", moveKernel(back))
	}
	return s.job.Kernel()
}

func (s sampling) Start(env *pipeline.Env) (pipeline.Worker, error) {
	if back, ok := s.job.Moves(); ok {
		return s.startMover(env, back)
	}
	return s.startSampler(env)
}

func (s sampling) startSampler(env *pipeline.Env) (pipeline.Worker, error) {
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
