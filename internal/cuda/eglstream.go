package cuda

// #include <stdlib.h>
// #include "driver.h"
import "C"

import (
	"image"
	"time"
	"unsafe"
)

// endpoint lives in C's memory, because the driver is given its address.
type endpoint struct{ c *C.ep_endpoint }

func newEndpoint(s Stream) endpoint {
	c := (*C.ep_endpoint)(C.malloc(C.sizeof_ep_endpoint))
	*c = C.ep_endpoint{stream: C.ep_handle(s)}
	return endpoint{c}
}

func (e endpoint) free() { C.free(unsafe.Pointer(e.c)) }

// Producer is the writing end of an EGLStream.
type Producer struct{ endpoint }

// ConnectProducer connects to an EGLStream that has its consumer. Presenting is ordered
// with the work on s.
func ConnectProducer(eglStream uintptr, size image.Point, s Stream) (Producer, error) {
	e := newEndpoint(s)
	err := check("connecting an EGLStream's producer", C.ep_producer_connect(e.c, C.ep_handle(eglStream), C.int(size.X), C.int(size.Y)))
	if err != nil {
		e.free()
	}
	return Producer{e}, err
}

// Present puts a frame into the stream.
func (p Producer) Present(f *EGLFrame) error {
	return check("presenting to an EGLStream", C.ep_producer_present(p.c, f.toC()))
}

// Return takes back a frame that the consumer has released, if there is one.
func (p Producer) Return() (f EGLFrame, ok bool, err error) {
	result := C.ep_producer_return(p.c)
	if Status(result.status) == Timeout {
		return EGLFrame{}, false, nil
	}
	return frameFromC(result.frame), result.status == 0, check("taking a frame back from an EGLStream", result.status)
}

// Close disconnects.
func (p Producer) Close() error {
	defer p.free()
	return check("disconnecting an EGLStream's producer", C.ep_producer_disconnect(p.c))
}

// Consumer is the reading end of an EGLStream.
type Consumer struct{ endpoint }

// ConnectConsumer connects to a new EGLStream, whose frames lie in RAM or on the GPU.
// Acquiring and releasing are ordered with the work on s.
func ConnectConsumer(eglStream uintptr, inRAM bool, s Stream) (Consumer, error) {
	location := C.uint(1) // CUeglResourceLocationFlags
	if inRAM {
		location = 0
	}
	e := newEndpoint(s)
	err := check("connecting an EGLStream's consumer", C.ep_consumer_connect(e.c, C.ep_handle(eglStream), location))
	if err != nil {
		e.free()
	}
	return Consumer{e}, err
}

// Acquire takes the next frame, if one comes within the timeout.
func (c Consumer) Acquire(timeout time.Duration) (r Resource, ok bool, err error) {
	result := C.ep_consumer_acquire(c.c, C.uint(timeout.Microseconds()))
	if Status(result.status) == Timeout {
		return 0, false, nil
	}
	r, err = made[Resource]("acquiring from an EGLStream", result)
	return r, err == nil, err
}

// Release gives an acquired frame back.
func (c Consumer) Release(r Resource) error {
	return check("releasing to an EGLStream", C.ep_consumer_release(c.c, C.ep_handle(r)))
}

// Close disconnects.
func (c Consumer) Close() error {
	defer c.free()
	return check("disconnecting an EGLStream's consumer", C.ep_consumer_disconnect(c.c))
}
