package device

import (
	"errors"
	"image"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
)

// pageBytes is what frame.NewBuffer rounds a block up to.
const pageBytes = 4096

// Pages is how an EGLStream sees the whole block of a frame from frame.NewBuffer: as an RGBA
// picture of one page a row. Both ends know the true layout, so every pixel format crosses,
// not only those that EGL names.
func Pages(like *frame.Frame) frame.Format {
	return frame.Format{Pixel: frame.RGBA, Size: image.Pt(pageBytes/4, ceilDiv(span(like), pageBytes))}
}

// AsPages is the buffer to present for a frame.
func AsPages(f *frame.Buffer) frame.Buffer {
	pages := frame.Buffer{Memory: f.Memory}
	pages.Planes[0] = frame.Plane{Ptr: f.Planes[0].Ptr, Pitch: pageBytes}
	return pages
}

// FromPages returns the block that a consumer has acquired.
func FromPages(a *egl.Acquired) (ptr uintptr, size int, err error) {
	if base := a.Planes[0]; base.Ptr != 0 && base.Pitch == pageBytes {
		return base.Ptr, a.Size.Y * pageBytes, nil
	}
	return 0, 0, errors.New("this driver's EGLStream changes the layout of a frame")
}
