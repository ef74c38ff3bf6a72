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
type Picture struct{ c C.eg_picture }

// Release unmaps the buffer and gives it back.
func (p *Picture) Release() { C.gst_video_frame_unmap(&p.c.frame) }

// Planes locates the pixels, which are laid out as f, in the buffer's own memory.
func (p *Picture) Planes(f frame.Format) (planes [frame.MaxPlanes]frame.Plane, err error) {
	for i := range f.Pixel.Planes() {
		rowBytes, rows := f.Plane(i)
		pitch := int(p.c.frame.info.stride[i])
		size := (rows-1)*pitch + rowBytes
		if pitch < rowBytes || size > int(p.c.sizes[i]) {
			return planes, fmt.Errorf("plane %d has %d bytes in rows of %d, which cannot hold %s", i, p.c.sizes[i], pitch, f.String())
		}
		planes[i] = frame.Plane{Data: unsafe.Slice((*byte)(p.c.frame.data[i]), size), Pitch: pitch}
	}
	return planes, nil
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
