package egl

// #include "binding.h"
import "C"

import (
	"fmt"
	"image"
)

const producerSurfaces = "EGL_KHR_stream_producer_eglsurface"

// Surface makes GL the producer of a stream. A CUDA consumer gets each frame as an array of
// B, G, R, A bytes, whose first row is GL's y = 0: the bottom of what a window would show.
//
// Bind and Present need the surface's context to be current, and so does Close if it is bound.
type Surface struct {
	stream  *Stream
	context *Context
	handle  C.eg_handle
}

// ConnectSurface connects a new surface as the producer, for a context of the stream's display.
func (s *Stream) ConnectSurface(c *Context, size image.Point) (*Surface, error) {
	if err := s.display.need(producerSurfaces); err != nil {
		return nil, err
	}
	if err := s.needConsumer(); err != nil {
		return nil, err
	}
	made := C.eg_surface_create(s.display.handle, c.config, s.handle, C.int(size.X), C.int(size.Y))
	if err := check(fmt.Sprintf("making a %dx%d producer surface", size.X, size.Y), made.error); err != nil {
		return nil, err
	}
	return &Surface{stream: s, context: c, handle: made.value}, nil
}

// Bind makes the surface framebuffer 0 until the context is left, and binds that framebuffer.
func (s *Surface) Bind() error {
	return check("binding a producer surface", C.eg_surface_bind(s.stream.display.handle, s.context.handle, s.handle))
}

// Present puts what has been drawn on the bound surface into the stream. While a FIFO is
// full, it waits in the driver, where nothing can cancel it.
func (s *Surface) Present() error {
	return s.stream.explain(check("presenting a producer surface", C.eg_surface_swap(s.stream.display.handle, s.handle)))
}

// Close disconnects the stream.
func (s *Surface) Close() error {
	return check("closing a producer surface", C.eg_surface_destroy(s.stream.display.handle, s.handle))
}
