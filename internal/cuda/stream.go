package cuda

// #include "driver.h"
import "C"

import "time"

// Stream is a CUstream.
type Stream uintptr

// NewStream makes a stream that does not wait for the default one.
func NewStream() (Stream, error) { return made[Stream]("making a stream", C.ep_stream_create()) }

// Sync waits for the stream's work.
func (s Stream) Sync() error { return check("waiting for the GPU", C.ep_stream_sync(C.ep_handle(s))) }

// Wait holds later work back until the work before the event's latest Record is done.
func (s Stream) Wait(e Event) error {
	return check("ordering streams", C.ep_stream_wait(C.ep_handle(s), C.ep_handle(e)))
}

// Record moves the event behind the stream's work so far.
func (s Stream) Record(e Event) error {
	return check("setting a fence", C.ep_event_record(C.ep_handle(e), C.ep_handle(s)))
}

// Close destroys the stream.
func (s Stream) Close() error { return check("closing a stream", C.ep_stream_destroy(C.ep_handle(s))) }

// Event is a CUevent.
type Event uintptr

// NewEvent makes an event without timing, the cheapest kind.
func NewEvent() (Event, error) {
	const disableTiming = 2
	return made[Event]("making a fence", C.ep_event_create(disableTiming))
}

// NewTimedEvent makes an event that notes when the GPU passes it.
func NewTimedEvent() (Event, error) { return made[Event]("making a timer", C.ep_event_create(0)) }

// Since is the time from one timed event to this one, and may be negative. Both must have been reached.
func (e Event) Since(start Event) (time.Duration, error) {
	elapsed, err := made[uint64]("reading a timer", C.ep_event_elapsed(C.ep_handle(start), C.ep_handle(e)))
	return time.Duration(elapsed), err
}

// Poll asks whether the event has been reached, again and again for up to limit.
func (e Event) Poll(limit time.Duration) (bool, error) {
	status := C.ep_event_poll(C.ep_handle(e), C.int64_t(limit))
	if Status(status) == NotReady {
		return false, nil
	}
	return status == 0, check("waiting for the GPU", status)
}

// Close destroys the event.
func (e Event) Close() error { return check("closing a fence", C.ep_event_destroy(C.ep_handle(e))) }
