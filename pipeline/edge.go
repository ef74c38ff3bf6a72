package pipeline

import (
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/enum"
)

// Input is a [*Node] or an [Edge].
type Input interface {
	edge() Edge
}

// Edge says how a stage reads another. Zero values leave the choice to the planner.
type Edge struct {
	Stage  string        `key:"stage" required:"true" doc:"The stage to read."`
	Memory frame.Memory  `key:"memory" doc:"Where the pixels lie when the reader gets them."`
	Via    frame.Via     `key:"via" enum:"auto,direct,eglstream,eglimage" doc:"How the buffer is handed over."`
	Queue  int           `key:"queue" min:"1" max:"1024" doc:"How many frames may wait."`
	OnFull OnFull        `key:"on_full" doc:"What a full queue does. With auto, files wait and live sources keep the newest frame."`
	MaxAge time.Duration `key:"max_age" min:"1us" doc:"A frame older than this, from capture, is dropped and counted."`
	MaxFPS float64       `key:"max_fps" min:"0.0001" max:"100000" doc:"Thins frames by capture time. These are not drops."`
	When   string        `key:"when" doc:"Frames pass only while this stage's latest frame has results. These are not drops."`
}

func (e Edge) edge() Edge { return e }

// The kinds of memory that an [Edge] can name. They are those of package frame.
const (
	ZeroCopy     = frame.ZeroCopy
	Managed      = frame.Managed
	DeviceMemory = frame.DeviceMemory
	Host         = frame.Host
)

// OnFull is what happens to a frame that meets a full queue.
type OnFull uint8

// The queue policies.
const (
	AutoOnFull OnFull = iota // WaitOnFull behind a file, DropOldest behind a live source
	WaitOnFull               // the writer waits for room
	DropOldest               // the frame that has waited longest is dropped
	DropNewest               // the frame that comes is dropped
)

// Choices lists the names that a file may use, indexed by value.
func (OnFull) Choices() []string { return []string{"auto", "wait", "drop-oldest", "drop-newest"} }

// String returns the name that Choices has for the value.
func (o OnFull) String() string { return enum.Name(o) }

// MarshalText gives the name.
func (o OnFull) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads a name.
func (o *OnFull) UnmarshalText(name []byte) error { return enum.Parse(o, name) }
