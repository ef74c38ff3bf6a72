package pipeline

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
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

// Stages gives the name and the inputs of each stage, with every writer before its readers.
func (g *Graph) Stages() iter.Seq2[string, []Edge] {
	return func(yield func(string, []Edge) bool) {
		for _, n := range g.inOrder() {
			if !yield(n.name, slices.Clone(n.from)) {
				return
			}
		}
	}
}

// inOrder returns the stages with every writer before its readers, and otherwise as added.
func (g *Graph) inOrder() []*Node {
	waiting := map[string]*Node{}
	for _, n := range g.nodes {
		waiting[n.name] = n
	}
	var order []*Node
	var visit func(name string)
	visit = func(name string) {
		if n := waiting[name]; n != nil {
			delete(waiting, name)
			for _, e := range n.from {
				visit(e.Stage)
			}
			order = append(order, n)
		}
	}
	for _, n := range g.nodes {
		visit(n.name)
	}
	return order
}

func (g *Graph) stages() (stages []Stage) {
	for _, n := range g.nodes {
		stages = append(stages, n.stage)
	}
	return stages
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

// written leaves out the edge that a trigger has added.
func (n *Node) written() []Edge {
	if n.triggered {
		return n.from[:len(n.from)-1]
	}
	return n.from
}

// wireTrigger brings the edge from a stage's trigger into line with its settings.
func (n *Node) wireTrigger() {
	n.from, n.triggered = n.written(), false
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
