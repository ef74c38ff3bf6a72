package cuda

import (
	"context"
	"errors"
	"fmt"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// levels describes a first plane that holds brightness alone. A gray is what convert would write
// to gray8, or a sample of gray16.
type levels struct {
	bytes   int   // of a sample
	limited int32 // 1 for luma of limited range, which is not yet a gray
}

func levelsOf(f frame.Format) (l levels, ok bool) {
	if f.Color.Range == frame.LimitedRange {
		l.limited = 1
	}
	switch l.bytes = 1; f.Pixel {
	case frame.Gray16:
		return levels{bytes: 2}, true
	case frame.Gray8, frame.NV12, frame.NV21, frame.I420, frame.I422, frame.I444:
		return l, true
	default:
		return l, false
	}
}

func (l levels) white() int { return 1<<(8*l.bytes) - 1 }

// kernel names the form of a kernel for these samples.
func (l levels) kernel(name string) string { return fmt.Sprint(name, "_", l.bytes) }

// checkGray refuses a key's level if the samples cannot reach it.
func (l levels) checkGray(key string, gray *int) error {
	if gray != nil && *gray > l.white() {
		return pipeline.KeyErrorf(key, "%s is %d, but the input's levels end at %d; only gray16 goes higher", key, *gray, l.white())
	}
	return nil
}

// planInput starts the contract of an operator on the device, whose Format is that of the frames
// that it gets: the input's own if it takes them, else those of a conversion.
func planInput(in []pipeline.Feed, takes bool, otherwise frame.Pixel) (pipeline.Contract, error) {
	c := pipeline.Contract{Access: pipeline.OnDevice, Inputs: []pipeline.Needs{{}}, Format: in[0].Format}
	if takes {
		return c, nil
	}
	convert := Convert{Format: otherwise}
	converted, err := convert.Plan(in, nil)
	c.Inputs[0].Convert, c.Format = convert, converted.Format
	c.Notes = []string{fmt.Sprintf("%s is converted to %s first", in[0].Format.Pixel, otherwise)}
	return c, err
}

// planLevels is planInput for an operator that reads only brightness.
func planLevels(in []pipeline.Feed) (pipeline.Contract, levels, error) {
	_, takes := levelsOf(in[0].Format)
	c, err := planInput(in, takes, frame.Gray8)
	l, _ := levelsOf(c.Format)
	return c, l, err
}

// passes is a worker that makes several launches, with memory of its own between them. It keeps
// the first error of its setting up, so that only the end has to look.
type passes struct {
	env     *pipeline.Env
	process pipeline.WorkerFunc
	closers []func() error
	err     error
}

// workOfPasses makes the work of a function that sets passes up.
func workOfPasses(setUp func(p *passes) pipeline.WorkerFunc) pipeline.Work {
	return pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) {
		p := &passes{env: env}
		if p.process = setUp(p); p.err != nil {
			return nil, errors.Join(p.err, p.Close())
		}
		return p, nil
	})
}

func loadPass[A any](p *passes, module, name string, args A) *ops.Call[A] {
	call := &ops.Call[A]{}
	if p.err == nil {
		call, p.err = ops.Load[A](p.env, module, name)
	}
	call.Args = args
	return call
}

// zeros returns rows that are cleared.
func (p *passes) zeros(rowBytes, rows int) *ops.Scratch {
	return p.filled(make([]byte, rowBytes*rows), rows)
}

func (p *passes) filled(data []byte, rows int) (s *ops.Scratch) {
	if p.err == nil {
		s, p.err = ops.NewScratch(p.env, len(data)/rows, rows)
	}
	if p.err != nil {
		return &ops.Scratch{}
	}
	p.closers, p.err = append(p.closers, s.Close), s.Write(data)
	return s
}

func (p *passes) Process(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
	return p.process(ctx, in, out)
}

func (p *passes) Close() (err error) {
	for _, release := range p.closers {
		err = errors.Join(err, release())
	}
	return err
}
