package pipeline

import (
	"context"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
)

// understudy takes a sink's place in a rehearsal, and reports each frame that it finishes.
// Unless the sink's own work is harmless, it reads every byte where the sink would read on
// the CPU, and otherwise only waits for the frame.
type understudy struct {
	Operator
	rehearsal *rehearsal
	harmless  bool
}

func (u understudy) Plan(in []Feed, m *Machine) (Contract, error) {
	c, err := contractOf(u.Operator, in, m)
	work := c.Work
	if !u.harmless {
		if c.Access != OnCPU && c.Access != OnEither {
			c.Access = Untouched
		}
		work = WorkFunc(func(*Env) (Worker, error) { return &reading{reads: c.Access != Untouched}, nil })
	}
	c.Work = WorkFunc(func(env *Env) (Worker, error) {
		w, err := work.Start(env)
		images, _ := w.(driver.ImageAllocator)
		return reporting{w, images, u.rehearsal}, err
	})
	return c, err
}

type reporting struct {
	Worker
	driver.ImageAllocator
	rehearsal *rehearsal
}

func (w reporting) Process(ctx context.Context, in []*frame.Frame, _ *frame.Frame) error {
	err := w.Worker.Process(ctx, in, nil)
	for _, f := range in {
		if f != nil && err == nil {
			w.rehearsal.arrive(f)
			break
		}
	}
	return err
}

type reading struct {
	reads   bool
	scratch [4096]byte
}

func (w *reading) Process(_ context.Context, in []*frame.Frame, _ *frame.Frame) error {
	for _, f := range in {
		for i := 0; w.reads && f != nil && i < len(f.Planes); i++ {
			for rest := f.Planes[i].Data; len(rest) > 0; {
				rest = rest[copy(w.scratch[:], rest):]
			}
		}
	}
	return nil
}

func (*reading) Close() error { return nil }
