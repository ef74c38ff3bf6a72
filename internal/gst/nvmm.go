package gst

// #include "pipeline.h"
// #include "properties.h"
import "C"

import "sync"

// Argus is the element of Jetson's CSI cameras.
const Argus = "nvarguscamerasrc"

// divertPrintf keeps the reports of [Argus] out of a program's results. It moves C's
// standard output to standard error, and leaves Go's alone.
var divertPrintf = sync.OnceFunc(func() { C.eg_divert_printf() })

// ArgusTakes reports whether [Argus] accepts a value for one of its text properties. It
// drops any other without an error. This opens no device.
func ArgusTakes(property, value string) bool {
	divertPrintf()
	factory, name, text := cString(Argus), cString(property), cString(value)
	defer free(factory)
	defer free(name)
	defer free(text)
	return Init() == nil && C.eg_keeps(factory, name, text) != 0
}

// Downloader names the element that was added to copy NVMM pictures into RAM, if one was.
func (p *Pipeline) Downloader() string { return C.GoString(p.c.downloader) }
