package egl

// #include "binding.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eglpipe/eglpipe/internal/nap"
)

// ErrDisconnected says that the other end of a stream has gone. That is final: make a new stream.
var ErrDisconnected = errors.New("the EGLStream is disconnected")

// Stream is an EGLStream: frames from one producer to one consumer, which connects first.
// The driver orders the work of the two ends.
type Stream struct {
	display *Display
	handle  C.eg_handle
}

// StreamOptions describe a stream. The zero value is a mailbox.
type StreamOptions struct {
	// FIFO is how many frames may wait. Nothing is dropped, and a full queue stalls the
	// producer. With 0, a new frame replaces one that has not been acquired.
	FIFO int
	// Reuse lets the consumer acquire the last frame again. The producer then gets a frame
	// back only when a later one has replaced it.
	Reuse bool
}

// NewStream makes a stream in the state [StateCreated].
func (d *Display) NewStream(o StreamOptions) (*Stream, error) {
	const fifoLength, supportReuse, none = 0x31FC, 0x3335, 0x3038
	needs := []string{"EGL_KHR_stream"}
	var attributes []C.int32_t
	if o.FIFO != 0 {
		needs, attributes = append(needs, "EGL_KHR_stream_fifo"), append(attributes, fifoLength, C.int32_t(o.FIFO))
	}
	if !o.Reuse {
		needs, attributes = append(needs, "EGL_NV_stream_reset"), append(attributes, supportReuse, 0)
	}
	if err := d.need(needs...); err != nil {
		return nil, err
	}
	attributes = append(attributes, none)
	made := C.eg_stream_create(d.handle, &attributes[0])
	if err := check("making an EGLStream", made.error); err != nil {
		return nil, err
	}
	return &Stream{display: d, handle: made.value}, nil
}

// State is a stream's EGL_STREAM_STATE_KHR.
type State int

// The states, in the order in which a stream first has them.
const (
	StateCreated      State = 0x3215 + iota
	StateConnecting         // the consumer has connected
	StateEmpty              // so has the producer
	StateNewFrame           // a frame waits to be acquired
	StateOldFrame           // the latest frame has been acquired
	StateDisconnected       // one end has gone, for good
)

// String returns the state in words.
func (s State) String() string {
	if s < StateCreated || s > StateDisconnected {
		return fmt.Sprintf("state %#x", int(s))
	}
	return [...]string{"created", "connecting", "empty", "new frame", "old frame", "disconnected"}[s-StateCreated]
}

// State asks the driver for the stream's state.
func (s *Stream) State() (State, error) {
	const streamState = 0x3214
	result := C.eg_stream_query(s.display.handle, s.handle, streamState)
	return State(result.value), check("asking for a stream's state", result.error)
}

// needConsumer says why no producer can connect now.
func (s *Stream) needConsumer() error {
	if state, err := s.State(); err != nil || state != StateConnecting {
		return errors.Join(err, fmt.Errorf("a producer connects once, after the consumer, but the EGLStream's state is %q", state))
	}
	return nil
}

// await waits until the stream has got as far as a state.
func (s *Stream) await(ctx context.Context, least State) error {
	for {
		switch state, err := s.State(); {
		case state == StateDisconnected:
			return ErrDisconnected
		case err != nil || state >= least:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		}
		nap.For(pollPause)
	}
}

// pollPause lies between two looks at a stream where the driver offers no wait.
const pollPause = 100 * time.Microsecond

// explain replaces an error by ErrDisconnected if that is its cause, which the driver's
// own code does not show.
func (s *Stream) explain(err error) error {
	if err != nil && s.disconnected() {
		return ErrDisconnected
	}
	return err
}

func (s *Stream) disconnected() bool {
	state, err := s.State()
	return err == nil && state == StateDisconnected
}

// Close destroys the stream. Close its ends first.
func (s *Stream) Close() error {
	return check("closing an EGLStream", C.eg_stream_destroy(s.display.handle, s.handle))
}
