package cuda

// #include "driver.h"
import "C"

import (
	"errors"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
)

// registered is RAM that CUDA has pinned for its owner.
type registered struct {
	host  C.ep_handle
	owner frame.Owner
}

func (r registered) Free() error {
	return errors.Join(check("unpinning memory", C.ep_unregister_host(r.host)), r.owner.Free())
}

// Pin is that of [driver.Pinner].
func Pin(b frame.Block, readOnly bool) (frame.Block, error) {
	const deviceMap, onlyRead = 2, 8
	flags := C.uint(deviceMap)
	if readOnly {
		flags |= onlyRead
	}
	r := registered{C.ep_handle(uintptr(unsafe.Pointer(unsafe.SliceData(b.Data)))), b.Owner}
	if err := check("pinning memory", C.ep_register_host(r.host, C.size_t(len(b.Data)), flags)); err != nil {
		return frame.Block{}, errors.Join(err, b.Owner.Free())
	}
	ptr, err := made[uintptr]("mapping pinned memory", C.ep_pinned_address(r.host))
	if err != nil {
		return frame.Block{}, errors.Join(err, r.Free())
	}
	return frame.Block{Data: b.Data, Ptr: ptr, Owner: r}, nil
}
