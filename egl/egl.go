// Package egl shares pictures between CUDA and OpenGL ES through the driver's own EGL
// extensions: [Stream], [Image] and [Sync]. It loads libEGL and CUDA at run time, and
// imitates nothing: what a driver lacks gives an error that matches errors.ErrUnsupported.
//
// Any goroutine may use a [Display], [Context], [Image] or [Sync]. Each end of a stream
// belongs to one goroutine at a time. A call that speaks of the current context needs a
// goroutine that is locked to its thread, as in [Context.Do].
package egl

/*
#cgo LDFLAGS: -ldl
#include <stdlib.h>
#include "binding.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"
)

var load = sync.OnceValue(func() error {
	if reason := C.eg_load(); reason != nil {
		return lacking(fmt.Sprintf("there is no EGL library (%s); install libegl1", C.GoString(reason)))
	}
	return nil
})

// ProcAddress finds a GL or EGL function, for a binding such as go-gl. It returns nil if
// there is none.
func ProcAddress(name string) unsafe.Pointer {
	if load() != nil {
		return nil
	}
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return C.eg_proc_address(text)
}

// lacking is an error that says what the driver does not have.
type lacking string

func (l lacking) Error() string { return string(l) }

func (lacking) Is(target error) bool { return target == errors.ErrUnsupported }

var errorNames = map[C.int]string{
	0x0500: "GL_INVALID_ENUM", 0x0501: "GL_INVALID_VALUE", 0x0502: "GL_INVALID_OPERATION", 0x0505: "GL_OUT_OF_MEMORY",
	0x3001: "EGL_NOT_INITIALIZED", 0x3002: "EGL_BAD_ACCESS", 0x3003: "EGL_BAD_ALLOC", 0x3004: "EGL_BAD_ATTRIBUTE",
	0x3005: "EGL_BAD_CONFIG", 0x3006: "EGL_BAD_CONTEXT", 0x3008: "EGL_BAD_DISPLAY", 0x3009: "EGL_BAD_MATCH",
	0x300C: "EGL_BAD_PARAMETER", 0x300E: "EGL_CONTEXT_LOST", 0x321B: "EGL_BAD_STREAM", 0x321C: "EGL_BAD_STATE",
}

func check(doing string, code C.int) error {
	if code == 0 {
		return nil
	}
	return fmt.Errorf("EGL, %s: %s (%#x)", doing, errorNames[code], int(code))
}
