package device

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/nap"
)

const (
	// pollTime is how long a wait asks the driver before it sleeps. Most work ends within it,
	// and waking from a sleep takes longer than a kernel does.
	pollTime = 400 * time.Microsecond
	// longestNap bounds how late a long wait notices its end, or being cancelled.
	longestNap = 2 * time.Millisecond
)

// gpuStream numbers its fences, and records them in a ring of events. An old tick may
// find its event recorded again; it then waits for more than it must, never for less.
type gpuStream struct {
	raw        cuda.Stream
	concurrent bool // see frame.Abilities.ConcurrentManaged
	events     [16]cuda.Event
	ticks      uint64
	launcher
	reached  atomic.Uint64 // no tick up to this one needs the driver
	lastWait atomic.Int64  // how long Reach last took
	open     sync.RWMutex  // other goroutines hold it while they use an event
}

func (d *gpu) NewStream() (frame.Stream, error) {
	raw, err := cuda.NewStream()
	if err != nil {
		return nil, err
	}
	s := &gpuStream{raw: raw, concurrent: d.abilities.ConcurrentManaged}
	s.launcher = launcher{resident: map[occupant]int{}, graphs: map[string]cuda.Graph{}}
	for i := range s.events {
		if s.events[i], err = cuda.NewEvent(); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

func (s *gpuStream) Bind() error { return cuda.Bind() }

func (s *gpuStream) Handle() uintptr { return uintptr(s.raw) }

func (s *gpuStream) Copy(dst, src *frame.Frame) error {
	return s.raw.Copy(&dst.Buffer, &src.Buffer, src.Format)
}

// Attach follows Jetson's rule where the GPU has it. Elsewhere several streams may share
// the memory, and moving its pages at once is five times faster than faulting them in.
func (s *gpuStream) Attach(f *frame.Frame) error {
	if s.concurrent {
		return s.raw.Prefetch(f.Planes[0].Ptr, span(f))
	}
	return s.raw.Attach(f.Planes[0].Ptr)
}

func (s *gpuStream) Detach(f *frame.Frame) error {
	if s.concurrent {
		return nil
	}
	return s.raw.AttachToHost(f.Planes[0].Ptr)
}

// span is the size of all planes of a frame from frame.NewBuffer, with their padding.
func span(f *frame.Frame) int {
	last := f.Format.Pixel.Planes() - 1
	_, rows := f.Format.Plane(last)
	return int(f.Planes[last].Ptr-f.Planes[0].Ptr) + rows*f.Planes[last].Pitch
}

func (s *gpuStream) event(tick uint64) cuda.Event { return s.events[tick%uint64(len(s.events))] }

func (s *gpuStream) Signal() (frame.Fence, error) {
	if s.gathering {
		return frame.Fence{Stream: s, Tick: s.ticks + 1}, nil // which Flush records
	}
	s.ticks++
	return frame.Fence{Stream: s, Tick: s.ticks}, s.raw.Record(s.event(s.ticks))
}

func (s *gpuStream) After(f frame.Fence) error {
	other := f.Stream.(*gpuStream)
	other.open.RLock()
	defer other.open.RUnlock()
	if f.Tick <= other.reached.Load() {
		return nil
	}
	return s.raw.Wait(other.event(f.Tick))
}

// Reach polls only where the last wait was short. On a busy GPU it sleeps for half of that
// time, then looks in steps of an eighth, so that many streams do not each burn a core.
func (s *gpuStream) Reach(ctx context.Context, tick uint64) error {
	if tick <= s.reached.Load() {
		return nil
	}
	start, limit, pause := time.Now(), pollTime, time.Duration(s.lastWait.Load())/2
	if 2*pause > pollTime {
		limit = 0
	}
	for {
		done, err := s.poll(tick, limit)
		waited := time.Since(start)
		if done || err != nil {
			s.lastWait.Store(int64(waited))
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		nap.For(min(max(pause-waited, waited/8), longestNap))
		limit = 0
	}
}

func (s *gpuStream) poll(tick uint64, limit time.Duration) (bool, error) {
	s.open.RLock()
	defer s.open.RUnlock()
	known := s.reached.Load()
	if tick <= known {
		return true, nil
	}
	done, err := s.event(tick).Poll(limit)
	if done {
		s.reached.CompareAndSwap(known, tick)
	}
	return done, err
}

func (s *gpuStream) Close() error {
	err := s.raw.Sync()
	s.open.Lock()
	defer s.open.Unlock()
	s.reached.Store(s.ticks)
	if err == nil {
		err = closeEvents(s.events[:]...)
	}
	if err != nil {
		return err
	}
	return errors.Join(s.closeGraphs(), s.raw.Close())
}
