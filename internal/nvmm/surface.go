// Package nvmm brings the NVMM buffers of Jetson's cameras and decoders to CUDA, through
// libnvbufsurface, which it loads at run time. Any goroutine may call it, but only one at a
// time for each buffer.
package nvmm

// #cgo LDFLAGS: -ldl
// #include "surface.h"
import "C"

import (
	"errors"
	"fmt"
	"image"
	"slices"
	"sync"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
)

// The values of NvBufSurfaceMemType that CUDA can reach.
const (
	defaultMemory = 0 // a surface array on a Jetson, and device memory elsewhere
	deviceMemory  = 2
	surfaceArray  = 4
	lastMemory    = 7
)

var load = sync.OnceValue(func() error {
	if reason := C.nv_load(); reason != nil {
		return fmt.Errorf("there is no NvBufSurface library (%s)", C.GoString(reason))
	}
	return nil
})

// Surface is an NvBufSurface of one picture. It lasts as long as its buffer.
type Surface struct{ c *C.nv_surface }

// At reads what mapping an NVMM buffer gives.
func At(mapped []byte) (Surface, error) {
	c := (*C.nv_surface)(unsafe.Pointer(unsafe.SliceData(mapped)))
	switch {
	case len(mapped) < C.sizeof_nv_surface || c.gpu > 63 || c.batch < 1 || c.batch > 1024 || c.memory > lastMemory || c.pictures == nil:
		return Surface{}, errors.New("the buffer is no NvBufSurface, as with JetPack 4's nvvidconv")
	case c.batch > 1:
		return Surface{}, fmt.Errorf("the buffer is a batch of %d pictures", c.batch)
	}
	return Surface{c}, nil
}

// colors has each NvBufSurfaceColorFormat of YUV that is not BT.601 in limited range.
var colors = map[frame.Color][]C.uint32_t{
	{Matrix: frame.BT601, Range: frame.FullRange}:     {4, 5, 7, 9, 11, 13, 15, 17, 37},
	{Matrix: frame.BT709, Range: frame.LimitedRange}:  {31, 33, 38},
	{Matrix: frame.BT709, Range: frame.FullRange}:     {32, 34, 39},
	{Matrix: frame.BT2020, Range: frame.LimitedRange}: {35, 36, 40},
}

// PlainColor is that of a YUV surface whose writer has named none.
var PlainColor = frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}

// Color is that of a YUV surface.
func (s Surface) Color() frame.Color {
	for color, formats := range colors {
		if slices.Contains(formats, s.c.pictures.color_format) {
			return color
		}
	}
	return PlainColor
}

// Import is a surface that CUDA reads in place.
type Import struct {
	frame.Buffer
	surface Surface
	mapped  bool // the EGLImage is this import's to destroy
	image   *cuda.Image
}

// Import locates the pixels, which are laid out as f. It is slow, so keep the result, and
// close it before the surface is destroyed.
func (s Surface) Import(f frame.Format) (*Import, error) {
	gpu, err := cuda.Start()
	if err != nil {
		return nil, err
	}
	p := s.c.pictures
	if int(p.planes) != f.Pixel.Planes() || int(p.width) < f.Size.X || int(p.height) < f.Size.Y {
		return nil, fmt.Errorf("a surface of %dx%d in %d planes cannot hold %s", p.width, p.height, p.planes, f)
	}
	in := &Import{Buffer: frame.Buffer{Memory: frame.DeviceMemory}, surface: s}
	switch memory := s.c.memory; {
	case s.c.gpu != 0:
		err = fmt.Errorf("the surface is on GPU %d, and the run on GPU 0", s.c.gpu)
	case memory == surfaceArray, memory == defaultMemory && gpu.Integrated:
		err = in.register(f.Pixel)
	case memory == deviceMemory, memory == defaultMemory:
		for i := range p.planes {
			in.Planes[i] = frame.Plane{Ptr: uintptr(p.data) + uintptr(p.offsets[i]), Pitch: int(p.pitches[i])}
		}
	default:
		err = fmt.Errorf("the surface has memType %d, and only 2 and 4 can stay on the GPU", memory)
	}
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

func (in *Import) register(pixel frame.Pixel) (err error) {
	if err := load(); err != nil {
		return err
	}
	p := in.surface.c.pictures
	if p.egl_image == 0 { // else an element keeps one
		if in.mapped = C.nv_map_image(in.surface.c) == 0; !in.mapped {
			return errors.New("NvBufSurfaceMapEglImage failed; unset DISPLAY if it is forwarded")
		}
	}
	texels := make([]int, p.planes)
	for i := range texels {
		texels[i], _ = frame.Format{Pixel: pixel, Size: image.Pt(1, 1)}.Plane(i)
	}
	if in.image, err = cuda.ImportImage(uintptr(p.egl_image), texels...); err != nil {
		return err
	}
	for i, plane := range in.image.Planes {
		if plane.Array == 0 {
			plane.Pitch = int(p.pitches[i])
		}
		in.Planes[i] = plane
	}
	return nil
}

// Close ends the import, on which no work may be left.
func (in *Import) Close() (err error) {
	if in.image != nil {
		err = in.image.Close()
	}
	if in.mapped && C.nv_unmap_image(in.surface.c) != 0 {
		err = errors.Join(err, errors.New("NvBufSurfaceUnMapEglImage failed"))
	}
	return err
}
