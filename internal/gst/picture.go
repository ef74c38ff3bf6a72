package gst

// #include "pipeline.h"
import "C"

import (
	"fmt"
	"time"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
)

// Picture is a mapped buffer, from [Pipeline.Pull] until Release. It can then be used again.
type Picture struct {
	c     C.eg_picture
	keeps *Pipeline // whose end would take the memory away
}

// Release unmaps the buffer and gives it back.
func (p *Picture) Release() {
	C.eg_unmap(&p.c)
	if pipe := p.keeps; pipe != nil {
		p.keeps = nil
		C.eg_return_surface(pipe.c) // which lasts until the count is 0
		pipe.count(-1)
	}
}

// Buffer locates the pixels, which are laid out as f, in the buffer's own memory.
func (p *Picture) Buffer(f frame.Format) (frame.Buffer, error) {
	b := frame.Buffer{Memory: frame.Host}
	if p.c.on_gpu != 0 {
		b.Memory = frame.DeviceMemory
	} else if p.c.origin.pinned != 0 {
		b.Memory = frame.ZeroCopy
	}
	for i := range f.Pixel.Planes() {
		rowBytes, rows := f.Plane(i)
		pitch := int(p.c.frame.info.stride[i])
		size := (rows-1)*pitch + rowBytes
		if pitch < rowBytes || size > int(p.c.sizes[i]) {
			return b, fmt.Errorf("plane %d has %d bytes in rows of %d, which cannot hold %s", i, p.c.sizes[i], pitch, f.String())
		}
		plane := &b.Planes[i]
		plane.Pitch = pitch
		if b.Memory != frame.DeviceMemory {
			plane.Data = unsafe.Slice((*byte)(p.c.frame.data[i]), size)
		}
		if b.Memory != frame.Host {
			plane.Ptr = uintptr(p.c.frame.data[i]) + uintptr(p.c.origin.distance)
		}
	}
	return b, nil
}

// Origin is what is known of how a picture came into its memory.
type Origin struct {
	Stored bool // the memory is a [Store]'s
	// Direct says that libav has agreed to decode into the store. It still copies the
	// pictures that it had begun by then.
	Direct bool
	CUDA   bool // an element left it on a GPU; [Picture.Buffer] tells whether it is still there
}

// Origin tells where the picture comes from.
func (p *Picture) Origin() Origin {
	o := &p.c.origin
	return Origin{Stored: o.stored != 0, Direct: o.direct != 0, CUDA: p.c.cuda != 0}
}

// Changed reports that [Pipeline.Format] may differ from the previous picture's.
func (p *Picture) Changed() bool { return p.c.changed != 0 }

// Warned reports that [Pipeline.Warning] has something to say.
func (p *Picture) Warned() bool { return p.c.warned != 0 }

// Time is the running time. It is negative if unknown.
func (p *Picture) Time() time.Duration { return time.Duration(p.c.time) }

// Duration is how long the picture lasts. It is negative if unknown.
func (p *Picture) Duration() time.Duration { return time.Duration(p.c.duration) }

// Age is the time from a live picture's capture until it was pulled. Where the source
// stamped none, it counts from the arrival.
func (p *Picture) Age() (age time.Duration, stamped bool) {
	return time.Duration(max(p.c.age, p.c.waited)), p.c.age >= 0
}

// Count is the number that the source gave the picture, if it gave one.
func (p *Picture) Count() (uint64, bool) { return uint64(p.c.offset), p.c.offset != C.G_MAXUINT64 }

// Dropped is how many pictures the pipeline has replaced before this one was pulled.
func (p *Picture) Dropped() uint64 { return uint64(p.c.dropped) }
