// Package cuda binds the CUDA driver API, which it loads at run time, for the first GPU.
//
// It uses that GPU's primary context and keeps it for the life of the process, so that
// other CUDA libraries share it. Every call makes the context current on its own thread,
// so any goroutine may call anything once [Start] has succeeded.
package cuda

/*
#cgo LDFLAGS: -ldl
#include "driver.h"
*/
import "C"

import (
	"fmt"
	"sync"

	"github.com/eglpipe/eglpipe/frame"
)

// Status is a CUresult other than success.
type Status int

// The results that callers tell apart.
const (
	NotReady Status = 600
	Timeout  Status = 702 // from an EGLStream, an ordinary wait that ran out
)

func (s Status) Error() string {
	return fmt.Sprintf("%s (%s, %d)", C.GoString(C.ep_error_text(C.int(s))), C.GoString(C.ep_error_name(C.int(s))), int(s))
}

// IsFault reports whether a kernel has broken the context: by a bad address, an assert, its stack,
// or an instruction.
func (s Status) IsFault() bool { return s == 700 || s == 710 || s >= 714 && s <= 719 }

func check(doing string, status C.int) error {
	if status == 0 {
		return nil
	}
	return fmt.Errorf("CUDA, %s: %w", doing, Status(status))
}

func made[T ~uintptr | ~uint64](doing string, r C.ep_result) (T, error) {
	return T(r.value), check(doing, r.status)
}

// Start loads the driver and describes the GPU. Only the first call does any work.
var Start = sync.OnceValues(func() (frame.Abilities, error) {
	if reason := C.ep_load(); reason != nil {
		return frame.Abilities{}, fmt.Errorf("no NVIDIA driver (%s)", C.GoString(reason))
	}
	if err := check("opening the GPU", C.ep_start()); err != nil {
		return frame.Abilities{}, err
	}
	var name [256]C.char
	if err := check("naming the GPU", C.ep_device_name(&name[0], C.int(len(name)))); err != nil {
		return frame.Abilities{}, err
	}
	return frame.Abilities{
		Name:              C.GoString(&name[0]),
		CUDA:              true,
		Compute:           10*computeMajor.value() + computeMinor.value(),
		Driver:            int(C.ep_driver_version()),
		MemoryBytes:       int64(C.ep_total_memory()),
		Integrated:        integrated.value() != 0,
		MapHost:           canMapHostMemory.value() != 0,
		Managed:           managedMemory.value() != 0,
		ConcurrentManaged: concurrentManagedAccess.value() != 0,
	}, nil
})

// Bind makes the context current on the calling thread, for other libraries' calls.
func Bind() error { return check("making the context current", C.ep_bind()) }

// Context is the CUcontext, for libraries that must be told which to use.
func Context() uintptr { return uintptr(C.ep_context()) }

// attribute is a CUdevice_attribute.
type attribute C.int

const (
	multiprocessorCount     attribute = 16
	integrated              attribute = 18
	canMapHostMemory        attribute = 19
	computeMajor            attribute = 75
	computeMinor            attribute = 76
	managedMemory           attribute = 83
	concurrentManagedAccess attribute = 89
)

func (a attribute) value() int { return int(C.ep_attribute(C.int(a))) }
