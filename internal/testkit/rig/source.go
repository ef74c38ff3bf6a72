package rig

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Source is a stage that gives pictures from memory.
type Source struct {
	Pictures []Picture
	Frames   int     // how many to give, going round the pictures; 0 gives each once
	FPS      float64 // spaces the frames' times; 0 is 30
	Live     bool    // paces the frames too, unless Unpaced
	Unpaced  bool
	Scarce   bool
	Pad      int // bytes after each row but the last
	View     frame.View
	Codec    frame.Codec // of the packets that Amend adds
	// Amend, if set, sees each frame last, with its number from 0.
	Amend func(n int, f *frame.Frame)
}

// Spec implements pipeline.Stage.
func (Source) Spec() pipeline.Spec { return pipeline.Spec{Type: "pictures"} }

// Open implements pipeline.Source.
func (s Source) Open(context.Context, *pipeline.SourceEnv) (pipeline.Reader, error) {
	if s.Frames == 0 {
		s.Frames = len(s.Pictures)
	}
	if s.FPS == 0 {
		s.FPS = 30
	}
	r := &reader{Source: s}
	for _, p := range s.Pictures {
		padded := &frame.Frame{Format: p.Format, Buffer: frame.Buffer{Memory: frame.Host}}
		for i := range p.Planes {
			rowBytes, rows := p.Format.Plane(i)
			padded.Planes[i] = frame.Plane{Data: make([]byte, (rowBytes+s.Pad)*rows-s.Pad), Pitch: rowBytes + s.Pad}
		}
		frame.CopyPixels(padded, p.Frame())
		r.padded = append(r.padded, padded)
	}
	return r, nil
}

type reader struct {
	Source
	padded []*frame.Frame
	next   int

	mu   sync.Mutex
	idle []*frame.Frame
}

func (r *reader) Read(ctx context.Context) (*frame.Frame, error) {
	if r.next == r.Frames {
		return nil, io.EOF
	}
	period := float64(time.Second) / r.FPS
	if r.Live && !r.Unpaced && r.next > 0 {
		select {
		case <-time.After(time.Duration(period)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	f, picture := r.borrow(), r.padded[r.next%len(r.padded)]
	f.Format, f.Buffer = picture.Format, picture.Buffer
	f.Time, f.Captured = time.Duration(float64(r.next)*period), time.Now()
	if r.Amend != nil {
		r.Amend(r.next, f)
	}
	r.next++
	return f.Retain(), nil
}

func (r *reader) borrow() *frame.Frame {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := len(r.idle) - 1; last >= 0 {
		f := r.idle[last]
		r.idle = r.idle[:last]
		return f
	}
	return frame.Borrow(func(f *frame.Frame) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.idle = append(r.idle, f)
	})
}

func (r *reader) Info() pipeline.SourceInfo {
	return pipeline.SourceInfo{
		Live: r.Live, NoReopen: true, FPS: r.FPS, Scarce: r.Scarce, Codec: r.Codec,
		View: func(frame.Format) (frame.View, []string, error) { return r.View, nil, nil },
	}
}

func (*reader) Progress() pipeline.Progress { return pipeline.Progress{} }

func (*reader) Close() error { return nil }
