package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
)

// lazyGPU stands in for a GPU that does no work until somebody waits for it, so that a
// missing fence gives wrong pixels every time. It also enforces its abilities.
type lazyGPU struct {
	t         *testing.T
	abilities frame.Abilities

	mu     sync.Mutex // held while work runs
	blocks int
}

type lazyBlock struct {
	gpu      *lazyGPU
	bytes    []byte
	memory   frame.Memory
	attached *lazyStream // of managed memory; nil is the host
}

func (b *lazyBlock) Free() error {
	b.gpu.mu.Lock()
	defer b.gpu.mu.Unlock()
	b.gpu.blocks--
	return nil
}

func (g *lazyGPU) Abilities() frame.Abilities               { return g.abilities }
func (g *lazyGPU) NewStream() (frame.Stream, error)         { return &lazyStream{gpu: g}, nil }
func (*lazyGPU) Load(*frame.Kernel) (frame.Function, error) { return nil, errors.ErrUnsupported }
func (*lazyGPU) Close() error                               { return nil }

func (g *lazyGPU) Alloc(size int, m frame.Memory) (frame.Block, error) {
	if m == frame.ZeroCopy && !g.abilities.MapHost || m == frame.Managed && !g.abilities.Managed {
		return frame.Block{}, fmt.Errorf("this GPU has no %s memory", m)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.blocks++
	b := &lazyBlock{gpu: g, bytes: make([]byte, size), memory: m}
	if m == frame.DeviceMemory {
		return frame.Block{Ptr: 1, Owner: b}, nil
	}
	return frame.Block{Data: b.bytes, Ptr: 1, Owner: b}, nil
}

// touch returns a frame's first plane for a stream, or for the CPU, if the rules allow that.
func touch(f *frame.Frame, by *lazyStream) []byte {
	b, ok := f.Owner.(*lazyBlock)
	if !ok {
		return f.Planes[0].Data
	}
	if b.memory == frame.Managed && !b.gpu.abilities.ConcurrentManaged && b.attached != by {
		b.gpu.t.Errorf("managed memory was touched by %p while attached to %p", by, b.attached)
	}
	if by == nil {
		return f.Planes[0].Data
	}
	return b.bytes
}

type lazyStream struct {
	gpu  *lazyGPU
	work []func()
	done uint64
}

func (s *lazyStream) enqueue(work func()) error {
	s.gpu.mu.Lock()
	defer s.gpu.mu.Unlock()
	s.work = append(s.work, work)
	return nil
}

func (s *lazyStream) runTo(tick uint64) {
	for s.done < tick {
		s.done++
		s.work[s.done-1]()
	}
}

func (s *lazyStream) Copy(dst, src *frame.Frame) error {
	to, from := &frame.Frame{Buffer: dst.Buffer}, &frame.Frame{Buffer: src.Buffer}
	return s.enqueue(func() { copy(touch(to, s)[:markBytes], touch(from, s)) })
}

func (s *lazyStream) attach(f *frame.Frame, to *lazyStream) error {
	b := f.Owner.(*lazyBlock)
	return s.enqueue(func() {
		if !s.gpu.abilities.ConcurrentManaged {
			b.attached = to
		}
	})
}

func (s *lazyStream) Signal() (frame.Fence, error) {
	s.gpu.mu.Lock()
	defer s.gpu.mu.Unlock()
	return frame.Fence{Stream: s, Tick: uint64(len(s.work))}, nil
}

func (s *lazyStream) After(f frame.Fence) error {
	return s.enqueue(func() { f.Stream.(*lazyStream).runTo(f.Tick) })
}

func (s *lazyStream) Reach(_ context.Context, tick uint64) error {
	s.gpu.mu.Lock()
	defer s.gpu.mu.Unlock()
	s.runTo(tick)
	return nil
}

func (s *lazyStream) Close() error {
	fence, _ := s.Signal()
	return fence.Wait(context.Background(), nil)
}

func (s *lazyStream) Launch(fn frame.Function, shape frame.Shape, _ []byte) error {
	if spy, ok := fn.(*frame.Shape); ok {
		*spy = shape
		return nil
	}
	return s.enqueue(fn.(func()))
}

func (s *lazyStream) Attach(f *frame.Frame) error { return s.attach(f, s) }
func (s *lazyStream) Detach(f *frame.Frame) error { return s.attach(f, nil) }
func (*lazyStream) Bind() error                   { return nil }
func (*lazyStream) Handle() uintptr               { return 0 }
