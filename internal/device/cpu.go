package device

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/eglpipe/eglpipe/frame"
)

// cpu runs a kernel on the launching goroutine, with help from whichever cores are idle.
type cpu struct {
	wanted  chan *launch
	helpers sync.WaitGroup
}

func openCPU() *cpu {
	cores := runtime.GOMAXPROCS(0)
	d := &cpu{wanted: make(chan *launch, cores-1)}
	for range cores - 1 {
		d.helpers.Go(func() {
			for l := range d.wanted {
				l.work()
			}
		})
	}
	return d
}

func (*cpu) Abilities() frame.Abilities { return frame.Abilities{Name: "CPU"} }

func (*cpu) Alloc(size int, m frame.Memory) (frame.Block, error) { return frame.AllocHost(size, m) }

func (d *cpu) NewStream() (frame.Stream, error) {
	return &cpuStream{wanted: d.wanted, launch: launch{finished: make(chan struct{}, 1)}}, nil
}

func (*cpu) Load(k *frame.Kernel) (frame.Function, error) {
	if k.CPU == nil {
		return nil, fmt.Errorf("kernel %s needs a GPU", k.Name)
	}
	return k, nil
}

func (d *cpu) Close() error {
	close(d.wanted)
	d.helpers.Wait()
	return nil
}

// cpuStream finishes each piece of work before it returns, so it has no fences.
type cpuStream struct {
	wanted chan<- *launch
	launch launch
}

func (s *cpuStream) Launch(fn frame.Function, shape frame.Shape, args []byte) error {
	s.launch.run(fn.(*frame.Kernel), shape.Work, args, s.wanted)
	return nil
}

func (*cpuStream) Copy(dst, src *frame.Frame) error {
	frame.CopyPixels(dst, src)
	return nil
}

func (*cpuStream) Bind() error                         { return nil }
func (*cpuStream) Handle() uintptr                     { return 0 }
func (*cpuStream) Attach(*frame.Frame) error           { return nil }
func (*cpuStream) Detach(*frame.Frame) error           { return nil }
func (*cpuStream) Signal() (frame.Fence, error)        { return frame.Fence{}, nil }
func (*cpuStream) After(frame.Fence) error             { return nil }
func (*cpuStream) Reach(context.Context, uint64) error { return nil }
func (*cpuStream) Close() error                        { return nil }
