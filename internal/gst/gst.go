// Package gst binds the little of GStreamer that sources need, using only what 1.14 has.
//
// A [Pipeline] belongs to one goroutine at a time, and GStreamer's threads call Go only to
// allocate and free the blocks of a [Store], and to close what is attached to a picture.
// A [Picture] may be released from any goroutine, also after its pipeline has closed.
// Nothing is freed by a finalizer.
package gst

/*
#cgo pkg-config: gstreamer-app-1.0 gstreamer-base-1.0 gstreamer-tag-1.0 gstreamer-video-1.0
#cgo CFLAGS: -Wall
#include "gst.h"
*/
import "C"

import (
	"fmt"
	"sync"
	"unsafe"
)

// Init loads GStreamer and its list of plugins, once.
var Init = sync.OnceValue(func() error {
	if cause := C.eg_init(); cause != nil {
		return fmt.Errorf("GStreamer does not start: %s", take(cause))
	}
	return nil
})

// Version is that of the library in use, such as "1.22.0".
func Version() string {
	var major, minor, micro, nano C.guint
	C.gst_version(&major, &minor, &micro, &nano)
	return fmt.Sprintf("%d.%d.%d", major, minor, micro)
}

// Has reports whether an element is installed.
func Has(factory string) bool {
	name := cString(factory)
	defer free(name)
	return Init() == nil && C.eg_has(name) != 0
}

// MediaType recognises a file by its first bytes, as "image/png" for example. It is empty
// for a kind that GStreamer does not know.
func MediaType(head []byte) string {
	if len(head) == 0 || Init() != nil {
		return ""
	}
	return take(C.eg_media_type(unsafe.Pointer(&head[0]), C.gsize(len(head))))
}

// cString returns a copy that free must release.
func cString(s string) *C.char { return C.CString(s) }

func free(s *C.char) { C.free(unsafe.Pointer(s)) }

// take converts and releases a string that GLib allocated.
func take(s *C.char) string {
	defer C.g_free(C.gpointer(s))
	return C.GoString(s)
}
