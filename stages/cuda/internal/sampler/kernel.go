package sampler

// #include "cpu.h"
import "C"

import "github.com/eglpipe/eglpipe/frame"

// Kernel returns the kernel that does the job, or nil if its PTX is missing, which Load reports.
func (j Job) Kernel() *frame.Kernel {
	k, _ := kernelOf(C.int(j.cpuVariant()))
	return k
}
