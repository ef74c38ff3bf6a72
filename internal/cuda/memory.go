package cuda

// #include "driver.h"
import "C"

import (
	"errors"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
)

// The targets of cuMemAllocManaged and cuStreamAttachMemAsync.
const (
	attachGlobal = 1
	attachHost   = 2
	attachSingle = 4
)

// Ptr is an allocation of device or managed memory.
type Ptr uintptr

// Free frees it.
func (p Ptr) Free() error { return check("freeing memory", C.ep_free_device(C.ep_handle(p))) }

type pinned uintptr

func (p pinned) Free() error { return check("freeing pinned memory", C.ep_free_pinned(C.ep_handle(p))) }

// AllocDevice allocates the GPU's own memory.
func AllocDevice(size int) (frame.Block, error) {
	p, err := made[Ptr]("allocating", C.ep_alloc_device(C.size_t(size)))
	return frame.Block{Ptr: uintptr(p), Owner: p}, err
}

// AllocManaged allocates unified memory, attached to the host unless global is set.
func AllocManaged(size int, global bool) (frame.Block, error) {
	attach := C.uint(attachHost)
	if global {
		attach = attachGlobal
	}
	p, err := made[Ptr]("allocating", C.ep_alloc_managed(C.size_t(size), attach))
	if err != nil {
		return frame.Block{}, err
	}
	return frame.Block{Data: bytesAt(uintptr(p), size), Ptr: uintptr(p), Owner: p}, nil
}

// AllocPinned allocates pinned RAM and maps it for the GPU, where its address may differ.
func AllocPinned(size int) (frame.Block, error) {
	host, err := made[pinned]("allocating", C.ep_alloc_pinned(C.size_t(size)))
	if err != nil {
		return frame.Block{}, err
	}
	ptr, err := made[uintptr]("mapping pinned memory", C.ep_pinned_address(C.ep_handle(host)))
	if err != nil {
		return frame.Block{}, errors.Join(err, host.Free())
	}
	return frame.Block{Data: bytesAt(uintptr(host), size), Ptr: ptr, Owner: host}, nil
}

// FreeBytes is how much of the GPU's memory nobody uses.
func FreeBytes() (uint64, error) { return made[uint64]("asking for free memory", C.ep_free_memory()) }

func bytesAt(address uintptr, size int) []byte {
	return unsafe.Slice((*byte)(C.ep_pointer(C.ep_handle(address))), size)
}

// Attach lets this stream's later work use a managed allocation, and keeps the CPU off it.
func (s Stream) Attach(ptr uintptr) error {
	return check("attaching managed memory", C.ep_attach(C.ep_handle(s), C.ep_handle(ptr), attachSingle))
}

// AttachToHost gives a managed allocation to the CPU, once the stream gets that far.
func (s Stream) AttachToHost(ptr uintptr) error {
	return check("attaching managed memory to the host", C.ep_attach(C.ep_handle(s), C.ep_handle(ptr), attachHost))
}

// Prefetch moves managed pages to the GPU. It needs concurrent managed access.
func (s Stream) Prefetch(ptr uintptr, size int) error {
	return check("prefetching", C.ep_prefetch(C.ep_handle(s), C.ep_handle(ptr), C.size_t(size)))
}
