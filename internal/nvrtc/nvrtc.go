// Package nvrtc binds NVIDIA's compiler for CUDA, which it loads at run time and which needs no
// GPU. Any goroutine may call anything.
package nvrtc

/*
#cgo LDFLAGS: -ldl
#include <stdlib.h>
#include "binding.h"
*/
import "C"

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"unsafe"
)

// Compiler is a loaded NVRTC. It stays loaded for the life of the process.
type Compiler struct {
	Path    string // only a name, if the system's loader has found it
	Version int    // 12090 for 12.9
	library unsafe.Pointer
}

func open(path string) (*Compiler, error) {
	library, err := dlopen(path)
	if err != nil {
		return nil, err
	}
	c := &Compiler{Path: path, Version: int(C.ep_nvrtc_version(library)), library: library}
	if c.Version == 0 {
		return nil, fmt.Errorf("%s is not NVRTC", path)
	}
	// NVRTC asks for this by its name alone, which fails outside the loader's folders. If it is
	// not here either, a compilation says so.
	_, _ = dlopen(filepath.Join(filepath.Dir(path), fmt.Sprintf("libnvrtc-builtins.so.%d.%d", c.Version/1000, c.Version%1000/10)))
	return c, nil
}

func dlopen(path string) (unsafe.Pointer, error) {
	text := C.CString(path)
	defer C.free(unsafe.Pointer(text))
	var reason [512]C.char
	if library := C.ep_nvrtc_open(text, &reason[0], C.size_t(len(reason))); library != nil {
		return library, nil
	}
	return nil, errors.New(C.GoString(&reason[0]))
}

// Target is the option that compiles for a GPU. It asks for machine code where it can, which
// also loads on a driver that is a few releases older than the compiler.
func (c *Compiler) Target(compute int) string {
	switch known := int(C.ep_nvrtc_architecture(c.library, C.int(compute))); known {
	case compute:
		return fmt.Sprintf("--gpu-architecture=sm_%d", compute)
	case 0:
		return fmt.Sprintf("--gpu-architecture=compute_%d", compute)
	default:
		return fmt.Sprintf("--gpu-architecture=compute_%d", known)
	}
}

// Compile returns PTX, and machine code if the target is a real GPU. The error's text is the
// compiler's log.
func (c *Compiler) Compile(source string, options []string) (ptx, cubin []byte, err error) {
	var texts []*C.char
	for _, text := range append([]string{source}, options...) {
		texts = append(texts, C.CString(text))
		defer C.free(unsafe.Pointer(texts[len(texts)-1]))
	}
	made := C.ep_nvrtc_compile(c.library, texts[0], unsafe.SliceData(texts[1:]), C.int(len(options)))
	log := bytes.TrimRight(take(made.log), "\x00")
	if made.failure != nil {
		return nil, nil, fmt.Errorf("%s\n%s", log, C.GoString(made.failure))
	}
	return bytes.TrimRight(take(made.ptx), "\x00"), take(made.cubin), nil
}

func take(b C.ep_bytes) []byte {
	defer C.free(unsafe.Pointer(b.data))
	return C.GoBytes(unsafe.Pointer(b.data), C.int(b.size))
}
