package gst

// #include "store.h"
import "C"

import (
	"fmt"
	"runtime/cgo"
	"sync"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
)

// maxPinned is the most bytes that one store pins. The system cannot page them out, and a
// queue in a fragment may grow without limit.
const maxPinned = 1 << 30

// Store is the memory that pipelines offer to their elements. It reuses its blocks, so it
// allocates only when more pictures are out than ever before.
type Store struct {
	c      *C.GstAllocator
	supply *supply
}

// supply gives pinned blocks until that first fails, and ordinary ones from then on.
type supply struct {
	mu      sync.Mutex
	alloc   frame.AllocFunc
	pinned  int // bytes
	refusal error
}

type block struct {
	owner  frame.Owner
	pinned int // bytes
}

// NewStore returns a store of zero-copy memory from alloc, or of ordinary memory if that is nil.
func NewStore(alloc frame.AllocFunc) (*Store, error) {
	if err := Init(); err != nil {
		return nil, err
	}
	s := &supply{alloc: alloc}
	return &Store{c: C.eg_store_new(C.uintptr_t(cgo.NewHandle(s))), supply: s}, nil
}

// Refusal says why the store has gone over to ordinary memory, if it has.
func (s *Store) Refusal() error {
	s.supply.mu.Lock()
	defer s.supply.mu.Unlock()
	return s.supply.refusal
}

// Close frees the idle blocks, and each other when its picture is released. It follows the
// closing of the store's pipelines, and may be called again.
func (s *Store) Close() {
	if s.c != nil {
		C.eg_store_close(s.c)
		s.c = nil
	}
}

func (s *supply) pin(size int) (b frame.Block, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.alloc == nil || s.refusal != nil {
		return b, false
	}
	if s.pinned+size > maxPinned {
		s.refusal = fmt.Errorf("a source pins at most %d MiB", maxPinned>>20)
	} else if b, s.refusal = s.alloc(size, frame.ZeroCopy); s.refusal == nil {
		s.pinned += size
	}
	return b, s.refusal == nil
}

func supplyOf(store C.uintptr_t) *supply { return cgo.Handle(store).Value().(*supply) }

//export egAllocBlock
func egAllocBlock(store C.uintptr_t, size C.size_t) C.eg_allocation {
	pinned := int(size)
	b, ok := supplyOf(store).pin(pinned)
	if !ok {
		var err error
		if b, err = frame.AllocHost(int(size), frame.Host); err != nil {
			return C.eg_allocation{} // the element reports it
		}
		pinned = 0
	}
	return C.eg_allocation{
		data:   C.uintptr_t(uintptr(unsafe.Pointer(unsafe.SliceData(b.Data)))),
		device: C.uintptr_t(b.Ptr),
		handle: C.uintptr_t(cgo.NewHandle(block{b.Owner, pinned})),
	}
}

//export egFreeBlock
func egFreeBlock(store, handle C.uintptr_t) {
	s, b := supplyOf(store), cgo.Handle(handle).Value().(block)
	cgo.Handle(handle).Delete()
	_ = b.owner.Free() // the source may have closed, so nobody is left to tell
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pinned -= b.pinned
}

//export egForgetStore
func egForgetStore(store C.uintptr_t) { cgo.Handle(store).Delete() }
