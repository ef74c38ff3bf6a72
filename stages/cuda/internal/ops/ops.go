// Package ops holds and launches the kernels of the operators that the sampler does not do.
// Each .cpp file is the one source of its kernels for both backends. What a worker gets from
// here belongs to that worker's goroutine.
package ops

// #cgo CPPFLAGS: -I${SRCDIR}/../kernels
// #cgo CXXFLAGS: -std=c++17 -O3 -g0 -fno-exceptions -fno-rtti
// #include <stdlib.h>
// #include "registry.h"
import "C"

import (
	"bytes"
	"embed"
	"fmt"
	"sync"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	_ "github.com/eglpipe/eglpipe/stages/cuda/internal/kernels" // so that an edit to machine.h rebuilds this package
)

//go:embed ptx/*.ptx
var modules embed.FS

// kernels keeps one *frame.Kernel for each name, so that a device compiles it once.
var kernels sync.Map

// Find returns a kernel of the file module.cpp. A is the Go form of its parameter, with the
// same fields in the same order. A kernel that is missing is a mistake in this program.
func Find[A any](module, name string) *frame.Kernel {
	if k, ok := kernels.Load(name); ok {
		return k.(*frame.Kernel)
	}
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	var args A
	onCPU := C.ops_find(text)
	ptx, err := modules.ReadFile("ptx/" + module + ".ptx")
	if err != nil || onCPU == nil || uintptr(onCPU.args_size) != unsafe.Sizeof(args) {
		panic(fmt.Sprintf("%s.cpp has no kernel %s that takes %T, or scripts/build-ptx has not been run", module, name, args))
	}
	k, _ := kernels.LoadOrStore(name, &frame.Kernel{Name: name, PTX: only(ptx, name), CPU: func(args []byte, first, end int) {
		C.ops_run(onCPU, unsafe.Pointer(&args[0]), C.int(first), C.int(end))
	}})
	return k.(*frame.Kernel)
}

// only leaves a module's other kernels out, which the driver would take seconds to compile.
func only(ptx []byte, name string) (kept []byte) {
	const entry = ".visible .entry "
	for {
		before, kernel, found := bytes.Cut(ptx, []byte(entry))
		if kept = append(kept, before...); !found {
			return kept
		}
		if kernel, ptx, _ = bytes.Cut(kernel, []byte("\n\n}\n")); bytes.HasPrefix(kernel, []byte(name+"(")) {
			kept = fmt.Appendf(kept, "%s%s\n}\n", entry, kernel)
		}
	}
}

// Call is a kernel on a worker's stream. Args stays as it is between launches.
type Call[A any] struct {
	Args     A
	function frame.Function
	stream   frame.Stream
}

// Load makes a kernel from [Find] ready to launch.
func Load[A any](env *pipeline.Env, module, name string) (*Call[A], error) {
	function, err := env.Device.Load(Find[A](module, name))
	return &Call[A]{function: function, stream: env.Stream}, err
}

// Launch enqueues the kernel.
func (c *Call[A]) Launch(shape frame.Shape) error {
	return c.stream.Launch(c.function, shape, unsafe.Slice((*byte)(unsafe.Pointer(&c.Args)), unsafe.Sizeof(c.Args)))
}
