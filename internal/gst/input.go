package gst

// #include "pipeline.h"
import "C"

import (
	"sync"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
)

// Input gives compressed pictures to the live pipeline that was last started with it. One
// goroutine pushes, and any may call the other methods.
type Input struct {
	mu     sync.Mutex
	source *C.GstElement // a reference; nil before the start and after the end
	caps   string        // those that source has
	ended  bool
}

// It holds one buffer, so that a decoder's backlog stays with the caller.
var inputElement = Element{"appsrc", map[string]string{"is-live": "true", "format": "time", "block": "true", "max-bytes": "1"}}

func (in *Input) attach(source *C.GstElement) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.detach()
	in.source, in.caps = (*C.GstElement)(C.gst_object_ref(C.gpointer(source))), ""
	if in.ended {
		in.detach()
	}
}

func (in *Input) detach() {
	if in.source != nil {
		C.gst_app_src_end_of_stream((*C.GstAppSrc)(unsafe.Pointer(in.source)))
		C.gst_object_unref(C.gpointer(in.source))
		in.source = nil
	}
}

// Push copies a picture in, once the one before has been taken. A pipeline that has stopped
// discards it, and gives its cause to Pull.
func (in *Input) Push(caps string, p frame.Packet) {
	in.mu.Lock()
	source := in.source
	if source == nil {
		in.mu.Unlock()
		return
	}
	C.gst_object_ref(C.gpointer(source))
	defer C.gst_object_unref(C.gpointer(source))
	var changed *C.char
	if caps != in.caps {
		in.caps, changed = caps, cString(caps)
		defer free(changed)
	}
	in.mu.Unlock()
	C.eg_feed(source, changed, unsafe.Pointer(unsafe.SliceData(p.Data)), C.gsize(len(p.Data)), C.gint64(p.PTS), C.gint64(p.DTS))
}

// End lets the pipeline drain, wakes a Push, and releases the input. It may be called again.
func (in *Input) End() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.ended = true
	in.detach()
}

// PacketCaps describes an [Input]'s pictures. The colour counts where a parser reads none from them.
func PacketCaps(codec frame.Codec, color frame.Color) string {
	if codec == frame.MJPEG {
		return "image/jpeg,parsed=true"
	}
	return "video/x-" + codec.String() + ",stream-format=byte-stream,alignment=au" + colorimetry(color)
}
