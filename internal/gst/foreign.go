package gst

// #cgo pkg-config: gstreamer-allocators-1.0
// #include "pipeline.h"
import "C"

import (
	"io"
	"runtime/cgo"
	"unsafe"
)

// NVMM returns what mapping the picture gave if it is in Jetson's memory, or else nil.
// Such a picture has no [Picture.Buffer].
func (p *Picture) NVMM() []byte {
	if p.c.nvmm == 0 {
		return nil
	}
	m := &p.c.frame._map[0]
	return unsafe.Slice((*byte)(m.data), m.size)
}

// DMABuf locates a plane in its dma-buf, if it lies in one. The descriptor stays the picture's.
func (p *Picture) DMABuf(plane int) (fd, offset int, ok bool) {
	b := C.eg_dmabuf_of(&p.c, C.int(plane))
	return int(b.fd), int(b.offset), b.fd >= 0
}

// Attach leaves something with the picture's memory, for the later pictures that use it.
// Any thread may close it: just before the memory is freed, or when it is replaced.
func (p *Picture) Attach(c io.Closer) { C.eg_attach(&p.c, C.uintptr_t(cgo.NewHandle(c))) }

// Attached returns what was attached to the picture's memory, or nil.
func (p *Picture) Attached() any {
	if handle := cgo.Handle(C.eg_attached(&p.c)); handle != 0 {
		return handle.Value()
	}
	return nil
}

//export egDetach
func egDetach(handle C.uintptr_t) {
	_ = cgo.Handle(handle).Value().(io.Closer).Close() // the source may have closed, so nobody is left to tell
	cgo.Handle(handle).Delete()
}
