package frame

import "github.com/eglpipe/eglpipe/internal/enum"

// Memory is where pixels lie. The zero value leaves the choice to the planner.
type Memory uint8

// The kinds of memory.
const (
	AutoMemory   Memory = iota
	ZeroCopy            // pinned RAM that the GPU has mapped
	Managed             // CUDA unified memory
	DeviceMemory        // the GPU's own
	Host                // ordinary RAM
)

// Choices lists the names that a file may use, indexed by value.
func (Memory) Choices() []string { return []string{"auto", "zero-copy", "managed", "device", "host"} }

// String returns the name that Choices has for the value.
func (m Memory) String() string { return enum.Name(m) }

// MarshalText gives the name.
func (m Memory) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads a name.
func (m *Memory) UnmarshalText(name []byte) error { return enum.Parse(m, name) }

// Via is how a buffer is handed to its reader. The zero value leaves the choice to
// the planner.
type Via uint8

// The hand-overs. An edge cannot ask for those from GLInterop on; a plan may report them.
const (
	AutoVia Via = iota
	Direct      // the reader gets the buffer's address
	EGLStream
	EGLImage
	GLInterop    // through a texture that CUDA has registered; into GL, that is a copy
	GLUpload     // copied from RAM into a texture
	SharedMemory // mapped by another process
	GLReadback   // copied from a texture into RAM
)

// Choices lists the names, indexed by value.
func (Via) Choices() []string {
	return []string{"auto", "direct", "eglstream", "eglimage", "glinterop", "upload", "shm", "readback"}
}

// String returns the name that Choices has for the value.
func (v Via) String() string { return enum.Name(v) }

// MarshalText gives the name.
func (v Via) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads a name.
func (v *Via) UnmarshalText(name []byte) error { return enum.Parse(v, name) }
