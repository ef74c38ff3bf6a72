package blackbox

import (
	"errors"
	"sync"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// frameStock reuses frames, so that it allocates only when more are out than ever before. The graph's
// queues bound that. Any goroutine may give a frame back.
type frameStock struct {
	alloc  frame.AllocFunc
	memory frame.Memory

	mu     sync.Mutex
	format frame.Format // of the idle frames; zero once closed
	idle   []*frame.Frame
}

func newFrameStock(env *pipeline.SourceEnv) *frameStock {
	switch {
	case env.Alloc == nil:
		return &frameStock{alloc: frame.AllocHost, memory: frame.Host}
	case env.Unpinned:
		return &frameStock{alloc: env.Alloc, memory: frame.Host}
	}
	return &frameStock{alloc: env.Alloc, memory: frame.ZeroCopy}
}

// get returns a frame with one reference.
func (s *frameStock) get(format frame.Format) (*frame.Frame, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if format != s.format {
		if err := s.switchTo(format); err != nil {
			return nil, err
		}
	}
	if n := len(s.idle); n > 0 {
		f := s.idle[n-1]
		s.idle, f.Format, f.Meta = s.idle[:n-1], format, frame.Meta{}
		f.Results.Reset()
		return f.Retain(), nil
	}
	const rowAlign = 128 // as in the pipeline's own pools
	buffer, err := frame.NewBuffer(format, s.memory, rowAlign, s.alloc)
	if err != nil {
		return nil, err
	}
	f := frame.Borrow(s.put)
	f.Format, f.Buffer = format, buffer
	return f.Retain(), nil
}

func (s *frameStock) put(f *frame.Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.Format == s.format {
		s.idle = append(s.idle, f)
	} else {
		_ = f.Owner.Free() // the replay has moved on, so nobody is left to tell
	}
}

func (s *frameStock) switchTo(format frame.Format) (err error) {
	for _, f := range s.idle {
		err = errors.Join(err, f.Owner.Free())
	}
	s.format, s.idle = format, nil
	return err
}

func (s *frameStock) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.switchTo(frame.Format{})
}
