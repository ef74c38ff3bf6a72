package settings

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// MaxProblems is how many problems are worth reporting: more would bury the first, and
// suggestions take time.
const MaxProblems = 100

// builder turns the parser's syntax tree into nodes.
type builder struct {
	file, folder string
	flag         bool
	anchors      map[string]*Node
	gaveUp       bool     // what is built from here on would mislead, or cost too much
	keys         []string // that lead to the node being built
	problems     []Problem
}

func (b *builder) at(t *token.Token) Position {
	if b.flag || t == nil {
		return Position{File: b.file}
	}
	return Position{b.file, t.Position.Line, max(t.Position.Column, 1)}
}

func (b *builder) report(at Position, format string, args ...any) {
	b.problems = append(b.problems, Problem{Key: strings.Join(b.keys, "."), At: at, Err: fmt.Errorf(format, args...)})
}

func (b *builder) node(syntax ast.Node) *Node {
	n := &Node{At: b.at(syntax.GetToken()), folder: b.folder, expands: !b.flag, count: 1}
	if b.gaveUp {
		return n
	}
	switch s := syntax.(type) {
	case *ast.AnchorNode:
		n = b.node(s.Value)
		b.anchors[s.Name.GetToken().Value] = n
	case *ast.AliasNode:
		return b.alias(s.Value.GetToken().Value, n)
	case *ast.TagNode:
		if !strings.HasPrefix(s.Start.Value, "!!") { // a key's own type decides, so standard tags change nothing
			b.report(n.At, "the tag %s means nothing here; remove it, or quote the value", Quote(s.Start.Value))
		}
		return b.node(s.Value)
	case *ast.MappingKeyNode:
		return b.node(s.Value)
	case *ast.MappingNode:
		b.fill(n, s.Values)
		if !s.IsFlowStyle && len(s.Values) > 0 {
			n.At = b.at(s.Values[0].Key.GetToken())
		}
	case *ast.MappingValueNode:
		b.fill(n, []*ast.MappingValueNode{s})
	case *ast.SequenceNode:
		n.Shape = Sequence
		for _, item := range s.Values {
			n.Items = append(n.Items, b.adopt(n, b.node(item)))
		}
	case *ast.NullNode:
	case *ast.LiteralNode:
		n.Shape, n.Text = Scalar, s.Value.Value
	default:
		n.Shape, n.Text = Scalar, syntax.GetToken().Value
		if strings.ContainsRune(n.Text, utf8.RuneError) {
			b.report(n.At, "%s is not UTF-8; save the file in that encoding", Quote(n.Text))
		}
	}
	return n
}

// alias returns the anchored node, or else the placeholder.
func (b *builder) alias(name string, placeholder *Node) *Node {
	if n := b.anchors[name]; n != nil {
		return n
	}
	hint := "define it first, or quote a value that starts with *"
	if len(b.problems) <= MaxProblems {
		if near := Nearest(name, slices.Sorted(maps.Keys(b.anchors))); near != "" {
			hint = fmt.Sprintf("did you mean %q?", near)
		}
	}
	b.report(placeholder.At, "no anchor %s ends above this alias; %s", Quote(name), hint)
	b.gaveUp = true
	return placeholder
}

// adopt counts a child towards the limits.
func (b *builder) adopt(parent, child *Node) *Node {
	parent.count += child.count
	parent.depth = max(parent.depth, child.depth+1)
	switch {
	case b.gaveUp:
	case parent.count > maxValues:
		b.gaveUp = true
		b.report(parent.At, "with its aliases expanded, this holds more than %d values, which is the limit; use fewer aliases", maxValues)
	case parent.depth > maxDepth:
		b.gaveUp = true
		b.reportTooDeep(parent.At)
	}
	return child
}

// fill makes n a mapping. Its own keys win over merged ones, and earlier merges over later.
func (b *builder) fill(n *Node, pairs []*ast.MappingValueNode) {
	n.Shape = Mapping
	var merges []*Node
	seen := make(map[string]Position, len(pairs))
	for _, pair := range pairs {
		key := b.node(pair.Key)
		if key.Shape == Null {
			key = &Node{Shape: Scalar, At: key.At, Text: pair.Key.GetToken().Value} // a stage may be named null
		}
		b.keys = append(b.keys, key.Text)
		value := b.node(pair.Value)
		b.keys = b.keys[:len(b.keys)-1]
		b.adopt(n, value)
		switch first, repeated := seen[key.Text]; {
		case b.gaveUp:
			return
		case pair.Key.IsMergeKey():
			merges = append(merges, value.AsList()...)
		case key.Shape != Scalar:
			b.report(key.At, "a key must be text, not %s", key)
		case repeated:
			b.report(key.At, "the key %s is repeated; it is also on line %d, so remove or rename one", Quote(key.Text), first.Line)
		default:
			seen[key.Text] = key.At
			n.Entries = append(n.Entries, Entry{key.Text, key.At, value})
		}
	}
	for _, m := range merges {
		if m.Shape != Mapping {
			b.report(m.At, "<< merges maps, not %s", m)
		}
		for _, e := range m.Entries {
			if _, set := seen[e.Key]; !set {
				seen[e.Key] = e.At
				n.Entries = append(n.Entries, e)
			}
		}
	}
}
