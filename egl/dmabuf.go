package egl

// #include "dmabuf.h"
import "C"

import (
	"errors"
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
)

// DMABuf locates one plane of linear rows in a dma-buf.
type DMABuf struct {
	FD, Offset, Pitch int
	Size              image.Point // in texels
	Texel             int         // bytes: 1 or 4
}

// drmFormats hold raw bytes, by the size of a texel: R8 and ABGR8888. CUDA on a desktop
// refuses images of two channels.
var drmFormats = map[int]C.int32_t{1: 0x20203852, 4: 0x34324241}

// Imported is a plane of a dma-buf that CUDA reads in place. [Display.ImportDMABuf] makes one.
type Imported struct {
	frame.Plane // a pointer or an array, as the driver chose

	display *Display
	handle  C.eg_handle
	cuda    *cuda.Image
}

// ImportDMABuf brings a dma-buf to CUDA through an EGLImage. It is slow, so keep the result. The
// descriptor stays the caller's.
func (d *Display) ImportDMABuf(b DMABuf) (*Imported, error) {
	format, ok := drmFormats[b.Texel]
	if !ok {
		return nil, fmt.Errorf("a texel has 1 or 4 bytes, not %d", b.Texel)
	}
	if err := d.CheckCUDA(); err != nil {
		return nil, err
	}
	if err := d.need("EGL_KHR_image_base", "EGL_EXT_image_dma_buf_import"); err != nil {
		return nil, err
	}
	made := C.eg_image_import(d.handle, format, C.int32_t(b.Size.X), C.int32_t(b.Size.Y), C.int32_t(b.FD), C.int32_t(b.Offset), C.int32_t(b.Pitch))
	if err := check("importing a dma-buf", made.error); err != nil {
		return nil, err
	}
	img := &Imported{display: d, handle: made.value}
	var err error
	if img.cuda, err = cuda.ImportImage(uintptr(img.handle), b.Texel); err != nil {
		return nil, errors.Join(err, img.Close())
	}
	img.Plane = img.cuda.Planes[0]
	return img, nil
}

// Close ends the import, on which no work may be left.
func (img *Imported) Close() (err error) {
	if img.cuda != nil {
		err = img.cuda.Close()
	}
	return errors.Join(err, check("closing an EGLImage", C.eg_image_destroy(img.display.handle, img.handle)))
}
