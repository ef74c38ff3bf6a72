package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/internal/settings"
)

// Graph is a pipeline, as loaded from a file or built in Go. Running does not change it.
type Graph struct {
	Name    string // for plans and the monitor
	Backend Backend
	Strict  bool // every fallback is an error
	NoFuse  bool // every stage gets a launch of its own
	// Tuning, if set, replaces the planner's rules wherever it has a measurement.
	Tuning *Tuning

	nodes []*Node
	at    positions // of the top-level keys
}

// New returns an empty graph.
func New() *Graph { return &Graph{} }

// Add adds a stage that reads the given inputs. Mistakes are reported by
// [Graph.Validate], which planning and running call.
func (g *Graph) Add(name string, s Stage, from ...Input) *Node {
	n := &Node{name: name}
	n.set(s)
	for _, in := range from {
		n.from = append(n.from, in.edge())
	}
	n.wireTrigger()
	g.nodes = append(g.nodes, n)
	return n
}

// Stage returns the settings of the stage of this name, or nil if there is none. To read its
// frames, add a stage with Edge{Stage: name}.
func (g *Graph) Stage(name string) Stage {
	if n, err := g.find(name); err == nil {
		return n.stage
	}
	return nil
}

// Replace gives the stage of this name other settings, of any type, and keeps its edges. Like
// Add, it must not be called while the graph runs.
func (g *Graph) Replace(name string, s Stage) error {
	n, err := g.find(name)
	if err == nil {
		n.set(s)
		maps.DeleteFunc(n.at, func(key string, _ Position) bool { return key != "" && !strings.HasPrefix(key+".", "from.") })
		n.wireTrigger()
	}
	return err
}

func (g *Graph) find(name string) (*Node, error) {
	var names []string
	for _, n := range g.nodes {
		if n.name == name {
			return n, nil
		}
		names = append(names, n.name)
	}
	return nil, fmt.Errorf("there is no stage %s; %s", settings.Quote(name), settings.Hint(name, names))
}

// Node is a stage in a graph. As an [Input], it is an edge with every setting on auto.
type Node struct {
	Recovery

	name      string
	stage     Stage
	from      []Edge
	triggered bool      // the last of from is its [Spec.Trigger]
	at        positions // "" is the stage's name; an edge's key is like "from.0.memory"
}

// wireTrigger brings the edge from a stage's trigger into line with its settings.
func (n *Node) wireTrigger() {
	if n.triggered {
		n.from, n.triggered = n.from[:len(n.from)-1], false
	}
	if !usable(n.stage) || len(n.from) == 0 {
		return
	}
	trigger := n.stage.Spec().Trigger
	if trigger == "" || slices.ContainsFunc(n.from, func(e Edge) bool { return e.Stage == trigger }) {
		return
	}
	if n.at != nil {
		n.at[edgeKey(len(n.from))] = n.at.of("trigger")
	}
	n.from, n.triggered = append(n.from, Edge{Stage: trigger}), true
}

// In returns an edge from this stage that puts the pixels in the given memory.
func (n *Node) In(m frame.Memory) Edge { return Edge{Stage: n.name, Memory: m} }

func (n *Node) edge() Edge { return Edge{Stage: n.name} }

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
