package gst

// #include "pipeline.h"
import "C"

import "sync"

// Argus is the element of Jetson's CSI cameras.
const Argus = "nvarguscamerasrc"

// divertPrintf keeps the reports of [Argus] out of a program's results. It moves C's
// standard output to standard error, and leaves Go's alone.
var divertPrintf = sync.OnceFunc(func() { C.eg_divert_printf() })

// Downloader names the element that was added to copy NVMM pictures into RAM, if one was.
func (p *Pipeline) Downloader() string { return C.GoString(p.c.downloader) }
