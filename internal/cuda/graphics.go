package cuda

// #include "driver.h"
import "C"

import "image"

// Resource is a CUgraphicsResource: something of EGL's or GL's that CUDA can reach.
type Resource uintptr

// RegisterEGLImage makes an EGLImage reachable. It is slow, so keep the result.
func RegisterEGLImage(img uintptr) (Resource, error) {
	return made[Resource]("registering an EGLImage", C.ep_register_egl_image(C.ep_handle(img)))
}

// RegisterTexture makes a 2D texture of the current GL context writable.
func RegisterTexture(texture uint32) (Resource, error) {
	return made[Resource]("registering a GL texture", C.ep_register_texture(C.uint(texture)))
}

// RegisterDrawnTexture makes what GL draws on a 2D texture of the current context readable,
// through a surface too.
func RegisterDrawnTexture(texture uint32) (Resource, error) {
	return made[Resource]("registering a GL texture", C.ep_register_drawn_texture(C.uint(texture)))
}

// Close unregisters the resource.
func (r Resource) Close() error { return check("unregistering", C.ep_unregister(C.ep_handle(r))) }

// Map takes a registered texture from GL for the stream's later work, as a CUarray.
func (s Stream) Map(r Resource) (uintptr, error) {
	return made[uintptr]("mapping a GL texture", C.ep_map_array(C.ep_handle(r), C.ep_handle(s)))
}

// Unmap gives the texture back. GL's later commands wait for the stream's work so far.
func (s Stream) Unmap(r Resource) error {
	return check("unmapping a GL texture", C.ep_unmap(C.ep_handle(r), C.ep_handle(s)))
}

// EGLFrame is a CUeglFrame of 8-bit samples. Its sizes describe plane 0.
type EGLFrame struct {
	Planes     [3]uintptr // CUarrays or device pointers
	PlaneCount int
	IsArray    bool
	Size       image.Point
	Pitch      int
	Channels   int
	Color      int // a CUeglColorFormat
}

func (f *EGLFrame) toC() C.ep_egl_frame {
	const unsigned8 = 1 // CUarray_format
	out := C.ep_egl_frame{
		width: C.uint(f.Size.X), height: C.uint(f.Size.Y), depth: 1, pitch: C.uint(f.Pitch),
		plane_count: C.uint(f.PlaneCount), channels: C.uint(f.Channels),
		is_pitch: 1, color: C.int(f.Color), element: unsigned8,
	}
	if f.IsArray {
		out.is_pitch = 0
	}
	for i, p := range f.Planes {
		out.planes[i] = C.ep_handle(p)
	}
	return out
}

func frameFromC(f C.ep_egl_frame) EGLFrame {
	return EGLFrame{
		Planes:     [3]uintptr{uintptr(f.planes[0]), uintptr(f.planes[1]), uintptr(f.planes[2])},
		PlaneCount: int(f.plane_count), IsArray: f.is_pitch == 0,
		Size: image.Pt(int(f.width), int(f.height)), Pitch: int(f.pitch),
		Channels: int(f.channels), Color: int(f.color),
	}
}

// Frame locates the pixels of a registered EGLImage or an acquired frame.
func (r Resource) Frame() (EGLFrame, error) {
	result := C.ep_mapped_frame(C.ep_handle(r))
	return frameFromC(result.frame), check("locating an EGL frame", result.status)
}

// Surface is a CUsurfObject, through which kernels read and write an array.
type Surface uint64

// NewSurface makes the surface of a CUarray.
func NewSurface(array uintptr) (Surface, error) {
	return made[Surface]("making a surface", C.ep_surface_create(C.ep_handle(array)))
}

// Close destroys the surface.
func (s Surface) Close() error {
	return check("closing a surface", C.ep_surface_destroy(C.ep_handle(s)))
}
