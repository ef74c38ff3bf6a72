package cuda

// #include <stdlib.h>
// #include "driver.h"
import "C"

import (
	"fmt"
	"image"
	"unsafe"
)

// Module is a CUmodule.
type Module uintptr

// Function is a CUfunction.
type Function uintptr

// LoadModule has the driver compile PTX for this GPU. It also takes a cubin.
func LoadModule(ptx []byte) (Module, error) {
	text := C.CString(string(ptx))
	defer C.free(unsafe.Pointer(text))
	var log [2048]C.char
	m, err := made[Module]("compiling a kernel", C.ep_module_load(text, &log[0], C.size_t(len(log)-1)))
	if err != nil {
		return 0, fmt.Errorf("%w %s", err, C.GoString(&log[0]))
	}
	return m, nil
}

// Function finds a kernel's entry point.
func (m Module) Function(name string) (Function, error) {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return made[Function]("finding kernel "+name, C.ep_module_function(C.ep_handle(m), text))
}

// Close unloads the module.
func (m Module) Close() error { return check("unloading a kernel", C.ep_module_unload(C.ep_handle(m))) }

// Resident is how many blocks of this many threads the whole GPU runs at once. It is 0 if
// the kernel needs too many registers for such a block.
func (f Function) Resident(threads int) (int, error) {
	blocks, err := made[uint64]("asking for a kernel's occupancy", C.ep_blocks_per_processor(C.ep_handle(f), C.int(threads)))
	return int(blocks) * multiprocessorCount.value(), err
}

// Launch enqueues a kernel whose one parameter is the struct in args.
func (s Stream) Launch(f Function, grid, block image.Point, args []byte) error {
	return check("launching a kernel", C.ep_launch(C.ep_handle(f), C.ep_handle(s),
		C.uint(grid.X), C.uint(grid.Y), C.uint(block.X), C.uint(block.Y), unsafe.Pointer(&args[0])))
}
