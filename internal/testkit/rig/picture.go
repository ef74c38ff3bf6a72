package rig

import (
	"math/rand/v2"

	"github.com/eglpipe/eglpipe/frame"
)

// Picture is a frame in Go's memory, without padding.
type Picture struct {
	Format frame.Format
	Planes [][]byte
	frame.Meta
	Results frame.Results
}

// NewPicture returns a picture of zeros.
func NewPicture(f frame.Format) Picture {
	p := Picture{Format: f}
	for i := range f.Pixel.Planes() {
		rowBytes, rows := f.Plane(i)
		p.Planes = append(p.Planes, make([]byte, rowBytes*rows))
	}
	return p
}

// Noise returns a picture of seeded random bytes.
func Noise(f frame.Format, seed byte) Picture {
	p := NewPicture(f)
	random := rand.NewChaCha8([32]byte{seed})
	for _, plane := range p.Planes {
		_, _ = random.Read(plane) // it never fails
	}
	return p
}

// Snapshot copies a frame that the CPU can read.
func Snapshot(f *frame.Frame) Picture {
	p := NewPicture(f.Format)
	p.Meta, p.Results = f.Meta, f.Results.Clone()
	frame.CopyPixels(p.Frame(), f)
	return p
}

// Frame returns a frame that shares the picture's bytes.
func (p Picture) Frame() *frame.Frame {
	f := &frame.Frame{Format: p.Format, Buffer: frame.Buffer{Memory: frame.Host}}
	for i, plane := range p.Planes {
		rowBytes, _ := p.Format.Plane(i)
		f.Planes[i] = frame.Plane{Data: plane, Pitch: rowBytes}
	}
	return f
}
