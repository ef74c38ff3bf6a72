package settings

import "slices"

// Position is a place in a file. Line is 0 for text that has no lines, such as a flag.
type Position struct {
	File         string
	Line, Column int
}

// Shape is the form of a [Node].
type Shape uint8

// The shapes.
const (
	Null Shape = iota
	Scalar
	Sequence
	Mapping
)

// Node is a value as it was written, with aliases and merge keys resolved. Aliases share
// their nodes, so a node is never changed once it is built.
type Node struct {
	Shape   Shape
	At      Position
	Text    string
	Items   []*Node
	Entries []Entry

	folder string // that a relative path starts from
	// verbatim says that Text is a flag's whole value, even if that also reads as a list.
	verbatim bool
	// expands says that Text may hold variables. A flag's shell has already expanded its own.
	expands bool
	// count and depth measure the node with its aliases expanded.
	count, depth int
}

// Entry is one key of a mapping.
type Entry struct {
	Key   string
	At    Position
	Value *Node
}

// Get returns the value of a key, or nil.
func (n *Node) Get(key string) *Node {
	if i := n.find(key); i >= 0 {
		return n.Entries[i].Value
	}
	return nil
}

func (n *Node) find(key string) int {
	return slices.IndexFunc(n.Entries, func(e Entry) bool { return e.Key == key })
}

// With returns a mapping like n in which the key has this value. A nil value removes it.
func (n *Node) With(key string, value *Node) *Node {
	m := &Node{Shape: Mapping, At: n.At, Entries: slices.Clone(n.Entries)}
	switch i := n.find(key); {
	case i >= 0 && value == nil:
		m.Entries = slices.Delete(m.Entries, i, i+1)
	case i >= 0:
		m.Entries[i].Value = value
	case value != nil:
		m.Entries = append(m.Entries, Entry{key, value.At, value})
	}
	return m
}

// AsList returns the items of a sequence. Anything else is a list of one.
func (n *Node) AsList() []*Node {
	if n.Shape == Sequence {
		return n.Items
	}
	return []*Node{n}
}

func (n *Node) String() string {
	return [...]string{Null: "nothing", Scalar: Quote(n.Text), Sequence: "a list", Mapping: "a map"}[n.Shape]
}
