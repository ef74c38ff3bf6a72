package frame

import (
	"context"
	"image"
)

// Device runs kernels and owns the memory that they reach: a CUDA GPU, or the CPU.
// It is safe for concurrent use.
type Device interface {
	// Abilities never changes.
	Abilities() Abilities
	// Alloc is an [AllocFunc]. Managed memory starts out attached to the host.
	Alloc(size int, m Memory) (Block, error)
	// NewStream makes a stream whose work may overlap that of the others.
	NewStream() (Stream, error)
	// Load makes a kernel ready to launch until the device closes.
	Load(k *Kernel) (Function, error)
	// Close follows the closing of every stream. Blocks may be freed later.
	Close() error
}

// Abilities describes a device. It is all that a plan knows of it.
type Abilities struct {
	Name        string `json:"name"`
	CUDA        bool   `json:"cuda"`                   // false for the CPU, which has none of the rest
	Compute     int    `json:"compute"`                // the compute capability times ten
	Driver      int    `json:"driver,omitempty"`       // 12060 for CUDA 12.6
	MemoryBytes int64  `json:"memory_bytes,omitempty"` // 0 if unknown
	Integrated  bool   `json:"integrated"`             // shares its RAM with the CPU
	MapHost     bool   `json:"map_host"`               // has zero-copy memory
	Managed     bool   `json:"managed"`
	// ConcurrentManaged lets the CPU touch managed memory while any kernel runs.
	ConcurrentManaged bool `json:"concurrent_managed"`
}

// CachesZeroCopy reports whether the CPU reads zero-copy memory through its caches.
// Tegra does so from compute capability 7.2.
func (a Abilities) CachesZeroCopy() bool { return a.MapHost && (!a.Integrated || a.Compute >= 72) }

// Stream is a queue of work on a device, done in order. One goroutine at a time may
// enqueue work; any may call Reach.
type Stream interface {
	// Bind makes the device's primary context current on the calling thread.
	Bind() error
	// Handle is the CUstream, or 0 on the CPU.
	Handle() uintptr
	// Launch enqueues a kernel, whose one parameter is the struct in args.
	Launch(fn Function, s Shape, args []byte) error
	// Copy enqueues a copy between frames of one format, in any memory.
	Copy(dst, src *Frame) error
	// Attach gives a managed frame to this stream, and Detach gives it back to the host.
	// Every use of managed memory by the device stands between the two.
	Attach(f *Frame) error
	Detach(f *Frame) error
	// Signal returns a fence behind all the work so far.
	Signal() (Fence, error)
	// After holds later work back until another stream of the device reaches the fence.
	After(f Fence) error
	// Reach blocks until the fence with this tick is reached, also after Close.
	Reach(ctx context.Context, tick uint64) error
	// Close waits for the work.
	Close() error
}

// Kernel is one piece of code for both kinds of device.
type Kernel struct {
	Name string // the entry point in PTX
	PTX  []byte // or a cubin
	// CPU does the work of rows first to end-1 of [Shape.Work]. It is called for several
	// ranges at once.
	CPU func(args []byte, first, end int)
}

// Function is a kernel that a device has loaded. Only that device can use it.
type Function any

// Shape is the extent of a launch.
type Shape struct {
	Work image.Point // items across and down
	// Block and Grid are CUDA's. Where they are zero the device chooses, and it may start
	// fewer threads than there are items: the kernel must stride over Work.
	Block, Grid image.Point
	// Waves, if set, limits the grid that the device chooses to this many times the blocks
	// that it can run at once.
	Waves int
}
