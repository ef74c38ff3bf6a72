package capture

import (
	"sync"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/gst"
)

// loan is a frame and what keeps its pixels alive: a picture, or the frame that it repeats.
type loan struct {
	frame    *frame.Frame
	picture  gst.Picture
	original *frame.Frame
}

// loans reuses loans, so that it allocates only when more frames are out than ever before.
type loans struct {
	bare bool // its frames have no pixels to give back

	mu   sync.Mutex
	idle []*loan
}

func (s *loans) get() *loan {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.idle); n > 0 {
		l := s.idle[n-1]
		s.idle = s.idle[:n-1]
		return l
	}
	l := &loan{}
	l.frame = frame.Borrow(func(f *frame.Frame) {
		f.Buffer, f.Meta = frame.Buffer{}, frame.Meta{}
		clear(f.Packets)
		if f.Packets = f.Packets[:0]; l.original != nil {
			l.original.Release()
			l.original = nil
		} else if !s.bare {
			l.picture.Release()
		}
		s.put(l)
	})
	return l
}

func (s *loans) put(l *loan) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, l)
}

// repeat returns another frame with the pixels of this one.
func (s *loans) repeat(original *frame.Frame) *frame.Frame {
	l := s.get()
	l.original = original.Retain()
	l.frame.Format, l.frame.Buffer = original.Format, original.Buffer
	return l.frame.Retain()
}
