package usercode

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
#include "guard.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/process"
)

// Library is a function of a pixel, loaded into this process.
type Library struct {
	Kernel *frame.Kernel
	handle unsafe.Pointer
	signal atomic.Int32
}

var guard = sync.OnceFunc(func() { C.usercode_guard() })

// Open loads what [Code.ForCPU] has made.
func Open(object []byte) (_ *Library, err error) {
	// A copy of its own keeps the code safe from whatever happens to the cache.
	file, err := os.CreateTemp("", "eglpipe-kernel-*.so")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.Remove(file.Name())) }()
	_, err = file.Write(object)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	path, name := C.CString(file.Name()), C.CString(eachPixel)
	defer C.free(unsafe.Pointer(path))
	defer C.free(unsafe.Pointer(name))
	var reason [512]C.char
	l := &Library{handle: C.usercode_open(path, &reason[0], C.size_t(len(reason)))}
	if l.handle == nil {
		return nil, fmt.Errorf("cannot load the compiled kernel (%s); CXX must compile for this machine, and TMPDIR must allow programs", C.GoString(&reason[0]))
	}
	if process.IsOurs.Load() {
		guard()
	}
	function := C.dlsym(l.handle, name)
	l.Kernel = &frame.Kernel{Name: eachPixel, CPU: func(args []byte, first, end int) {
		l.signal.CompareAndSwap(0, int32(C.usercode_run(function, unsafe.Pointer(&args[0]), C.int(first), C.int(end))))
	}}
	return l, nil
}

// Crash returns an error once a launch has crashed. It may be called on nil.
func (l *Library) Crash() error {
	if l == nil || l.signal.Load() == 0 {
		return nil
	}
	cause := "an assert failed, or it called __trap"
	switch syscall.Signal(l.signal.Load()) {
	case syscall.SIGSEGV, syscall.SIGBUS:
		cause = "it used an address that is not its own; check its indices and pointers"
	case syscall.SIGFPE:
		cause = "it divided a whole number by zero"
	}
	return errors.New("its kernel crashed on the CPU: " + cause)
}

// Close unloads the code. It may be called on nil.
func (l *Library) Close() error {
	if l != nil && C.dlclose(l.handle) != 0 {
		return errors.New("cannot unload the compiled kernel")
	}
	return nil
}
