package pipeline

import (
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/enum"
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
	// Encoders are those that a stage has asked about, and that the hardware does not rule out.
	Encoders []Encoder `json:"encoders,omitempty"`
	// LacksProviders gives the reason for each of ONNX Runtime's providers that a stage has asked
	// about and cannot use. That of "cpu" says how to get the library.
	LacksProviders map[string]string `json:"lacks_providers,omitempty"`

	noDevice bool // no stage of the graph opens one, not even the CPU
}

// Backend is where kernels run.
type Backend uint8

// The backends.
const (
	AutoBackend Backend = iota // CUDA where there is a GPU
	CUDA
	CPU
)

// Choices lists the names that a file may use, indexed by value.
func (Backend) Choices() []string { return []string{"auto", "cuda", "cpu"} }

// String returns the name that Choices has for the value.
func (b Backend) String() string { return enum.Name(b) }

// MarshalText gives the name.
func (b Backend) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText reads a name.
func (b *Backend) UnmarshalText(name []byte) error { return enum.Parse(b, name) }

// Encoder is a GStreamer element that compresses video.
type Encoder struct {
	Name      string `json:"name"`
	Codec     string `json:"codec"`
	Hardware  bool   `json:"hardware"`
	Installed bool   `json:"installed"`
	Remedy    string `json:"remedy,omitempty"` // how to get it, if it is not installed
	Fault     string `json:"fault,omitempty"`  // why it failed its trial, if it is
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

// Screen is one way of drawing with GL: in a window, or offscreen.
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
