package egl

// #include "binding.h"
import "C"

import "context"

const crossProcess = "EGL_KHR_stream_cross_process_fd"

// Export returns a descriptor with which another process can be one end of the stream. It
// works once, in the state [StateCreated]. The caller sends it over a Unix socket, and closes it.
func (s *Stream) Export() (fd int, err error) {
	if err := s.display.need(crossProcess); err != nil {
		return -1, err
	}
	result := C.eg_stream_export(s.display.handle, s.handle)
	return int(int32(result.value)), check("exporting an EGLStream", result.error)
}

// ImportStream opens the stream that another process has exported. The caller still closes
// the descriptor.
func (d *Display) ImportStream(fd int) (*Stream, error) {
	if err := d.need(crossProcess); err != nil {
		return nil, err
	}
	made := C.eg_stream_import(d.handle, C.int(fd))
	if err := check("importing an EGLStream", made.error); err != nil {
		return nil, err
	}
	return &Stream{display: d, handle: made.value}, nil
}

// AwaitConsumer waits until a consumer has connected, which a producer must do first.
func (s *Stream) AwaitConsumer(ctx context.Context) error { return s.await(ctx, StateConnecting) }
