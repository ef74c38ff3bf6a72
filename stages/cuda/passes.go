package cuda

import (
	"context"
	"errors"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// passes is a worker that launches kernels of internal/ops, with memory of its own between them. It
// keeps the first error of its setting up, so that only the end has to look.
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

// loadPass loads a kernel of internal/ops, by the name of its .cpp file and its own.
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
