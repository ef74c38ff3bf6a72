package sampler

// #include "cpu.h"
import "C"

import "unsafe"

var hasVectors = C.sampler_has_vectors() != 0

// cpuVariant is the number of a line of variants.h.
type cpuVariant C.int

func (j Job) cpuVariant() cpuVariant {
	args := j.args()
	return cpuVariant(C.sampler_prepare(&args))
}

// run is [frame.Kernel.CPU]. In a launch that was shaped for a GPU, a row of work is a row of cells.
func (v cpuVariant) run(args []byte, first, end int) {
	if a := (*C.Args)(unsafe.Pointer(&args[0])); a.cells.tiles_y > 1 {
		first, end = first*int(a.cells.tiles_y), min(end*int(a.cells.tiles_y), int(a.tiles_y))
	}
	if !runTuned(args, first, end) {
		v.runPlain(args, first, end)
	}
}

func (v cpuVariant) runPlain(args []byte, first, end int) {
	C.sampler_run(C.int(v), unsafe.Pointer(&args[0]), C.int(first), C.int(end))
}

// runTuned reports false if the vector code does not take this job on this CPU.
func runTuned(args []byte, first, end int) bool {
	return hasVectors && C.sampler_run_tuned(unsafe.Pointer(&args[0]), C.int(first), C.int(end)) != 0
}
