package cuda

// #include "driver.h"
import "C"

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
)

// TexelBytes is the element size of the arrays that are made to hold planes. Whatever the
// pixel format, such an array holds the plane's raw rows. An imported one has [frame.Plane.Texel].
const TexelBytes = 4

// Copy enqueues a copy between buffers of one format. A copy from or to pageable memory
// has finished with that memory when it returns.
func (s Stream) Copy(dst, src *frame.Buffer, f frame.Format) error {
	if size := sameSpan(dst, src, f); size > 0 {
		return check("copying", C.ep_copy(C.ep_handle(s), address(dst, 0), address(src, 0), C.size_t(size)))
	}
	for i := range f.Pixel.Planes() {
		if err := s.copyPlane(dst, src, f, i); err != nil {
			return err
		}
	}
	return nil
}

func (s Stream) copyPlane(dst, src *frame.Buffer, f frame.Format, i int) error {
	width, rows := f.Plane(i)
	to, from := side(dst, i), side(src, i)
	if to.array == 0 && from.array == 0 {
		return s.copy2D(to, from, width, rows)
	}
	// Arrays are copied in whole texels, so the last one takes up to three bytes from beyond
	// the row. The driver refuses that in one copy unless they are padding.
	texel := max(texelOf(&dst.Planes[i]), texelOf(&src.Planes[i]))
	if from.array != 0 && texelOf(&src.Planes[i]) < texel && width%texel != 0 {
		return fmt.Errorf("the rows of %s are not whole texels of an EGLImage; remove via, or the edge's queue", f)
	}
	width = (width + texel - 1) / texel * texel
	pitch := from.pitch
	if from.array != 0 || int(pitch) >= width {
		return s.copy2D(to, from, width, rows)
	}
	for from.pitch = C.size_t(width); int(to.y) < rows; to.y++ {
		if err := s.copy2D(to, from, width, 1); err != nil {
			return err
		}
		from.host, from.device = from.host+pitch, from.device+pitch
	}
	return nil
}

func texelOf(p *frame.Plane) int {
	if p.Array == 0 {
		return 1
	}
	return cmp.Or(p.Texel, TexelBytes)
}

func (s Stream) copy2D(to, from C.ep_side, width, rows int) error {
	return check("copying", C.ep_copy_2d(C.ep_handle(s), to, from, C.size_t(width), C.size_t(rows)))
}

// sameSpan returns the size of one linear copy that moves every plane, or 0 if the two
// buffers are not each one allocation with the same layout.
func sameSpan(dst, src *frame.Buffer, f frame.Format) int {
	next, size := 0, 0
	for i := range f.Pixel.Planes() {
		to, from := &dst.Planes[i], &src.Planes[i]
		if to.Array != 0 || from.Array != 0 || to.Pitch != from.Pitch ||
			address(dst, i) != address(dst, 0)+C.ep_handle(next) || address(src, i) != address(src, 0)+C.ep_handle(next) {
			return 0
		}
		rowBytes, rows := f.Plane(i)
		size = next + (rows-1)*to.Pitch + rowBytes
		next += rows * to.Pitch
	}
	return size
}

// inRAM is false for the zero-copy memory that an EGLStream's consumer gets, which has only
// a device address.
func inRAM(b *frame.Buffer) bool {
	return b.Memory == frame.Host || b.Memory == frame.ZeroCopy && b.Planes[0].Data != nil
}

func address(b *frame.Buffer, i int) C.ep_handle {
	if inRAM(b) {
		return C.ep_handle(uintptr(unsafe.Pointer(unsafe.SliceData(b.Planes[i].Data))))
	}
	return C.ep_handle(b.Planes[i].Ptr)
}

func side(b *frame.Buffer, i int) C.ep_side {
	const host, array, unified = 1, 3, 4 // CUmemorytype
	switch p := &b.Planes[i]; {
	case p.Array != 0:
		return C.ep_side{kind: array, array: C.uintptr_t(p.Array)}
	case inRAM(b):
		return C.ep_side{kind: host, host: address(b, i), pitch: C.size_t(p.Pitch)}
	default:
		return C.ep_side{kind: unified, device: address(b, i), pitch: C.size_t(p.Pitch)}
	}
}
