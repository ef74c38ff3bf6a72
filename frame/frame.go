package frame

import (
	"sync"
	"sync/atomic"
)

// Frame is one picture. A stage borrows its inputs for the length of a call and must
// not change them; [Frame.Retain] extends the loan.
type Frame struct {
	Format Format
	Buffer
	Meta
	Results Results
	// Packets are what a source with a [Codec] has received since its previous frame, in decoding
	// order. The slice belongs to the frame. A gap in Seq means that some are missing.
	Packets []Packet

	refs    atomic.Int32
	recycle func(*Frame)

	mu      sync.Mutex // guards readers
	written Fence
	readers []Fence // the latest of each stream
}

// Borrow returns a frame for storage that belongs to somebody else, such as a camera.
// The caller fills it in and calls Retain to start a loan. When the last reference is
// gone and the GPU has finished with it, giveBack runs on the releasing goroutine, and
// the frame may be used for the next loan.
func Borrow(giveBack func(*Frame)) *Frame {
	return &Frame{recycle: func(f *Frame) {
		f.settle()
		giveBack(f)
	}}
}

// Retain adds a reference, which one call of Release must end. A stage that keeps
// frames declares how many, because pools do not grow.
func (f *Frame) Retain() *Frame {
	f.refs.Add(1)
	return f
}

// Release ends a reference. The frame must not be touched afterwards.
func (f *Frame) Release() {
	switch left := f.refs.Add(-1); {
	case left == 0:
		f.recycle(f)
	case left < 0:
		panic("frame: released more often than retained")
	}
}

// Row returns row y of a plane, without padding. The CPU must be able to reach it.
func (f *Frame) Row(plane, y int) []byte {
	rowBytes, _ := f.Format.Plane(plane)
	p := &f.Planes[plane]
	return p.Data[y*p.Pitch:][:rowBytes]
}

// CopyPixels copies between two frames of one format that the CPU can reach.
func CopyPixels(dst, src *Frame) {
	for i := range src.Format.Pixel.Planes() {
		rowBytes, rows := src.Format.Plane(i)
		to, from := &dst.Planes[i], &src.Planes[i]
		if to.Pitch == from.Pitch {
			copy(to.Data, from.Data[:(rows-1)*from.Pitch+rowBytes])
			continue
		}
		for y := range rows {
			copy(to.Data[y*to.Pitch:][:rowBytes], from.Data[y*from.Pitch:])
		}
	}
}
