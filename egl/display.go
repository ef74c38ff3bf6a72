package egl

// #include "binding.h"
import "C"

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/eglpipe/eglpipe/internal/cuda"
)

// Display is an initialised EGLDisplay. Streams and images work within one display.
type Display struct {
	handle     C.eg_handle
	vendor     string
	extensions []string
}

// The names of eglQueryString, and the platforms of eglGetPlatformDisplayEXT.
const (
	vendorName          = 0x3053
	extensionsName      = 0x3055
	platformDefault     = 0
	platformDevice      = 0x313F
	platformSurfaceless = 0x31DD
)

// Open returns a display that needs no display server: that of CUDA's GPU if there is
// one, else another GPU's, else Mesa's software renderer. The whole process shares it,
// so it is never closed.
func Open() (*Display, error) { return headless() }

var headless = sync.OnceValues(func() (*Display, error) {
	if err := load(); err != nil {
		return nil, err
	}
	var failure error
	for _, c := range candidates() {
		opened := C.eg_open(c.platform, c.native)
		if failure = check("opening a display", opened.error); failure == nil {
			return describe(opened.value), nil
		}
	}
	return nil, lacking(fmt.Sprintf("no EGL driver works (%v); install NVIDIA's, or libegl-mesa0 and libgl1-mesa-dri", failure))
})

type candidate struct {
	platform C.uint
	native   C.eg_handle
}

// candidates lists the ways to a display, best first.
func candidates() []candidate {
	var cudas, others, rest []candidate
	var devices [32]C.eg_handle
	for _, device := range devices[:C.eg_devices(&devices[0], C.int(len(devices)))] {
		switch c := (candidate{platformDevice, device}); {
		case cudaOrdinal(device) == 0:
			cudas = append(cudas, c)
		case !strings.Contains(C.GoString(C.eg_device_extensions(device)), "EGL_MESA_device_software"):
			others = append(others, c)
		}
	}
	if strings.Contains(C.GoString(C.eg_query(0, extensionsName)), "EGL_MESA_platform_surfaceless") {
		rest = append(rest, candidate{platform: platformSurfaceless})
	}
	return slices.Concat(cudas, others, rest, []candidate{{platform: platformDefault}})
}

// cudaOrdinal is CUDA's number for an EGL device, or -1 if it is not known to have one.
func cudaOrdinal(device C.eg_handle) int {
	if device == 0 || !strings.Contains(C.GoString(C.eg_device_extensions(device)), "EGL_NV_device_cuda") {
		return -1
	}
	return int(C.eg_cuda_ordinal(device))
}

// Current returns the display of the current context, such as a window's. It lasts as
// long as whoever made that context keeps it.
func Current() (*Display, error) {
	if err := load(); err != nil {
		return nil, err
	}
	handle := C.eg_get_current().display
	if handle == 0 {
		return nil, errors.New("this thread has no current EGL context")
	}
	return describe(handle), nil
}

func describe(handle C.eg_handle) *Display {
	return &Display{
		handle:     handle,
		vendor:     C.GoString(C.eg_query(handle, vendorName)),
		extensions: strings.Fields(C.GoString(C.eg_query(handle, extensionsName))),
	}
}

// Vendor names the driver's maker.
func (d *Display) Vendor() string { return d.vendor }

// HasExtension reports whether the display has an extension, such as "EGL_KHR_stream".
func (d *Display) HasExtension(name string) bool { return slices.Contains(d.extensions, name) }

func (d *Display) need(extensions ...string) error {
	for _, e := range extensions {
		if !d.HasExtension(e) {
			return lacking(fmt.Sprintf("the EGL of %s has no %s", d.vendor, e))
		}
	}
	return nil
}

// CheckCUDA returns nil if this display is on the GPU that CUDA uses, and otherwise says why not.
func (d *Display) CheckCUDA() error {
	if _, err := cuda.Start(); err != nil {
		return lacking(err.Error())
	}
	// NVIDIA's driver may crash on another driver's handles, so it is never asked about them.
	if d.vendor != "NVIDIA" {
		return lacking(fmt.Sprintf("GL runs on the driver of %s, not on CUDA's GPU", d.vendor))
	}
	if ordinal := cudaOrdinal(C.eg_display_device(d.handle)); ordinal > 0 {
		return lacking(fmt.Sprintf("GL runs on GPU %d, and CUDA on GPU 0", ordinal))
	}
	return nil
}
