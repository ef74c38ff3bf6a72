package pipeline

import (
	"strings"

	"github.com/eglpipe/eglpipe/frame"
)

// Machine is all that a plan knows of the hardware.
type Machine struct {
	Name string `json:"name"`
	// GPU is nil on the CPU backend, and NoGPU then says why.
	GPU   *frame.Abilities `json:"gpu"`
	NoGPU string           `json:"no_gpu,omitempty"`
	// Lacks gives the reason for each EGL hand-over that does not work between two stages
	// on the GPU.
	Lacks     map[frame.Via]string `json:"lacks,omitempty"`
	Window    Screen               `json:"window"`
	Offscreen Screen               `json:"offscreen"`
}

func (m *Machine) backend() Backend {
	if m.GPU == nil {
		return CPU
	}
	return CUDA
}

// briefNoGPU leaves out the details in brackets, which a plan gives once.
func (m *Machine) briefNoGPU() string {
	brief, _, _ := strings.Cut(m.NoGPU, " (")
	return brief
}

// Screen is one way of drawing with GL.
type Screen struct {
	Absent   string `json:"absent,omitempty"` // why there is none; the rest is then unset
	Renderer string `json:"renderer,omitempty"`
	Images   bool   `json:"images"` // textures can be shared as EGLImages
	// Lacks gives the reason for each of eglstream, eglimage and glinterop that cannot
	// bring a frame from CUDA to this GL.
	Lacks map[frame.Via]string `json:"lacks,omitempty"`
	// LacksToCUDA does the same for the way back, which is tried only for a stage that draws
	// its output.
	LacksToCUDA map[frame.Via]string `json:"lacks_to_cuda,omitempty"`
}
