package gst

// #include "pipeline.h"
// #include "properties.h"
import "C"

// Argus is the element of Jetson's CSI cameras.
const Argus = "nvarguscamerasrc"

// DivertPrintf keeps the reports of [Argus] out of a program's results. It moves C's standard
// output, and not Go's, to standard error for good, so only a program's owner calls it.
func DivertPrintf() { C.eg_divert_printf() }

// ArgusTakes reports whether [Argus] accepts a value for one of its text properties. It
// drops any other without an error. This opens no device.
func ArgusTakes(property, value string) bool {
	factory, name, text := cString(Argus), cString(property), cString(value)
	defer free(factory)
	defer free(name)
	defer free(text)
	return Init() == nil && C.eg_keeps(factory, name, text) != 0
}

// Downloader names the element that was added to copy NVMM pictures into RAM, if one was.
func (p *Pipeline) Downloader() string { return C.GoString(p.c.downloader) }
