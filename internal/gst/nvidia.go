package gst

// #cgo LDFLAGS: -ldl
// #include "pipeline.h"
import "C"

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/eglpipe/eglpipe/internal/cuda"
)

// GPU says how far NVIDIA's elements work with the first GPU's primary context.
type GPU uint8

// Each level includes the one before.
const (
	OwnContext    GPU = iota // they make a context of their own
	SharedContext            // they use the primary one, and give pictures in RAM
	DeviceMemory             // their pictures stay on the GPU
)

const cudaCaps = "video/x-raw(memory:CUDAMemory)"

// ShareGPU says why a [Config] can have no more than [OwnContext], or returns nil.
var ShareGPU = sync.OnceValue(func() error {
	if err := Init(); err != nil {
		return err
	}
	// The library came with 1.22 and calls its API unstable. A picture must be complete
	// when it leaves its element, which was checked for this version alone.
	if !strings.HasPrefix(Version(), "1.22.") {
		return fmt.Errorf("only GStreamer 1.22 can share its CUDA memory, and this is %s", Version())
	}
	if _, err := cuda.Start(); err != nil {
		return err
	}
	if cause := C.eg_cuda_wrap(C.uintptr_t(cuda.Context())); cause != nil {
		return errors.New(C.GoString(cause))
	}
	return nil
})
