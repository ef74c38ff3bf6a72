// Package driver declares what the built-in devices and GL stages can do beyond [frame.Device], and
// what a pipeline therefore asks them for. It is pure Go and has no state; each type gives its
// threading rule.
package driver

import (
	"context"
	"errors"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// ErrShape says that a kernel needs more of the device than a block of that size may have.
var ErrShape = errors.New("the block is too large for this kernel")

// Batcher is a [frame.Stream] that can enqueue a row of launches as one CUDA graph.
type Batcher interface {
	// Gather starts holding launches back. Until Flush, the stream takes only Launch, After
	// and Signal, and no other stream or goroutine may be given its fences.
	Gather()
	Flush() error
}

// Pinner is a [frame.Device] that can make zero-copy memory of RAM that it has not allocated. That
// needs [frame.Abilities.CachesZeroCopy].
type Pinner interface {
	// Pin takes a block of host memory over, and frees it if it fails.
	Pin(b frame.Block, readOnly bool) (frame.Block, error)
}

// Sharer is a [frame.Device] that can hand frames from stage to stage through EGL.
type Sharer interface {
	// Supports tries a hand-over out, and says why if it does not work.
	Supports(v frame.Via) error
	// AllocImage returns a buffer whose planes are EGLImages, seen as CUDA arrays.
	AllocImage(f frame.Format) (frame.Buffer, error)
	// OpenConduit connects both ends of a new EGLStream to s, for frames that have
	// the format, memory and pitches of like.
	OpenConduit(like *frame.Frame, s frame.Stream) (Conduit, error)
}

// MaxPresented is the most distinct buffers that one EGLStream can be shown.
const MaxPresented = 64

// Conduit passes frames through an EGLStream, one at a time, on its stream's goroutine.
type Conduit interface {
	// Take presents a frame made by [frame.NewBuffer] in device or zero-copy memory, and returns
	// it as the consumer sees it. The result cannot be retained.
	Take(ctx context.Context, f *frame.Frame) (*frame.Frame, error)
	// Return gives back what Take returned, once the stream's work on it is enqueued.
	Return(ctx context.Context) error
	// Close comes before the presented buffers are freed.
	Close() error
}

// Timer is a [frame.Device] that can tell when it has really done a piece of work.
type Timer interface {
	NewStopwatch() (Stopwatch, error)
}

// Stopwatch times what a stream is given between Start and Stop, which wait for nothing and
// are not gathered by a [Batcher]. It may start again once it has been read, on any goroutine.
type Stopwatch interface {
	Start(s frame.Stream) error
	Stop(s frame.Stream) error
	// Read sets done only once the device has passed Stop. The duration is by the device's
	// clock, and the start is matched to the CPU's.
	Read() (start time.Time, took time.Duration, done bool, err error)
	Close() error
}
