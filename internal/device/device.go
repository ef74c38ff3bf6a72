// Package device implements [frame.Device] for a CUDA GPU and for the CPU. A device is
// safe for concurrent use; each stream belongs to one goroutine.
package device

import "github.com/eglpipe/eglpipe/frame"

// Open opens the first GPU, or the CPU.
func Open(gpu bool) (frame.Device, error) {
	if gpu {
		return openGPU()
	}
	return openCPU(), nil
}
