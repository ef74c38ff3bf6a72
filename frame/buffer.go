package frame

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// MaxPlanes is the most planes that a format has.
const MaxPlanes = 3

// Plane locates the rows of one plane, for each processor that can reach them.
type Plane struct {
	Data    []byte  // for the CPU; nil in device memory. The last row may lack padding.
	Ptr     uintptr // a CUdeviceptr; 0 in host memory and for an array
	Pitch   int     // bytes from one row to the next, in Data and at Ptr
	Array   uintptr // a CUarray, where the plane is part of an EGLImage
	Surface uint64  // a CUsurfObject of Array; x counts bytes
	Texel   int     // bytes in an element of Array, if the plane is a camera's or a decoder's; else 0, which means 4
}

// Buffer is the storage behind a frame. It stays the same while frames come and go.
type Buffer struct {
	Memory Memory
	Planes [MaxPlanes]Plane
	// Owner frees the storage when its pool closes. It is nil for borrowed storage.
	Owner Owner
}

// Owner is the handle by which an allocator knows its storage.
type Owner interface {
	Free() error
}

// Block is one allocation of linear memory.
type Block struct {
	Data  []byte  // nil in device memory
	Ptr   uintptr // 0 in host memory
	Owner Owner
}

// AllocFunc returns a block of size bytes that starts on a multiple of 256.
type AllocFunc func(size int, m Memory) (Block, error)

// Pitch is the row pitch that [NewBuffer] gives plane i with this alignment.
func (f Format) Pitch(i, align int) int {
	rowBytes, _ := f.Plane(i)
	if f.Pixel == Tensor {
		return rowBytes
	}
	return ceilDiv(rowBytes, align) * align
}

// NewBuffer lays the planes of a format out in one block, in order. Rows are padded
// to a multiple of align, and the block to a whole page.
func NewBuffer(f Format, m Memory, align int, alloc AllocFunc) (Buffer, error) {
	const page = 4096
	var offsets [MaxPlanes + 1]int
	planes := f.Pixel.Planes()
	for i := range planes {
		_, rows := f.Plane(i)
		offsets[i+1] = offsets[i] + f.Pitch(i, align)*rows
	}
	block, err := alloc(ceilDiv(offsets[planes], page)*page, m)
	if err != nil {
		return Buffer{}, fmt.Errorf("allocating %s in %s memory: %w", f, m, err)
	}
	b := Buffer{Memory: m, Owner: block.Owner}
	for i := range planes {
		b.Planes[i].Pitch = f.Pitch(i, align)
		if block.Data != nil {
			b.Planes[i].Data = block.Data[offsets[i]:offsets[i+1]:offsets[i+1]]
		}
		if block.Ptr != 0 {
			b.Planes[i].Ptr = block.Ptr + uintptr(offsets[i])
		}
	}
	return b, nil
}

// AllocHost is the [AllocFunc] for host memory. The block lies outside Go's heap, so C
// may keep its address, and freeing it does not wait for the collector.
func AllocHost(size int, m Memory) (Block, error) {
	if m != Host {
		return Block{}, fmt.Errorf("%s memory needs a GPU", m)
	}
	data, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return Block{Data: data, Owner: mapping(data)}, err
}

type mapping []byte

func (m mapping) Free() error { return unix.Munmap(m) }
