package pipeline

import (
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/internal/settings"
)

func (l *loader) loadStage(e settings.Entry) {
	n := l.graph.Add(e.Key, nil)
	n.at = positions{"": Position(e.At)}
	l.badSettings[n] = true
	if e.Value.Shape != settings.Mapping {
		l.reportAt(e.At, n.name, "a stage is a map with a type and its keys, indented under its name, not %s", e.Value)
		return
	}
	if from := e.Value.Get("from"); from != nil {
		l.loadEdges(n, from)
	}
	prototype := l.typeOf(e)
	if prototype == nil {
		return
	}
	value := reflect.ValueOf(prototype)
	stage := reflect.New(reflect.Indirect(value).Type())
	stage.Elem().Set(reflect.Indirect(value))
	l.loadRecovery(n, e)
	d := settings.Decoder{Others: commonKeys}
	// A key that is missing is blamed on the stage's name.
	d.Decode(&settings.Node{Shape: settings.Mapping, At: e.At, Entries: e.Value.Entries}, stage.Interface())
	if value.Kind() != reflect.Pointer {
		stage = stage.Elem()
	}
	n.set(stage.Interface().(Stage))
	if l.swap != nil {
		if other := l.swap(n.name, n.stage); other != nil {
			n.set(other)
			n.Recovery, d.At = Recovery{}, nil
			d.Problems = slices.DeleteFunc(d.Problems, func(p settings.Problem) bool { return errors.Is(p.Err, settings.ErrUnset) })
		}
	}
	for key, at := range d.At {
		n.at[key] = Position(at)
		if first, ok := l.blockAfter(Position(at)); ok {
			n.at[key+blockMark] = first
		}
	}
	n.wireTrigger()
	l.adopt(n.name, d.Problems)
	l.badSettings[n] = len(d.Problems) > 0
	l.badEdges[n] = l.badEdges[n] || l.badSettings[n] && misspells(e.Value, "from") != nil
}

var (
	recoveryKeys = []string{"on_error", "watchdog"}
	commonKeys   = append([]string{"type", "from"}, recoveryKeys...)
)

func (l *loader) loadRecovery(n *Node, e settings.Entry) {
	others := func(e settings.Entry) bool { return !slices.Contains(recoveryKeys, e.Key) }
	var d settings.Decoder
	d.Decode(&settings.Node{Shape: settings.Mapping, At: e.At, Entries: slices.DeleteFunc(slices.Clone(e.Value.Entries), others)}, &n.Recovery)
	if l.adopt(n.name, d.Problems); len(d.Problems) > 0 {
		n.Recovery = Recovery{} // so that it is not reported twice
	}
}

var blockHeader = regexp.MustCompile(`^[^#]*\s\|[-+\d]*(\s+#.*|\s*)$`)

// blockAfter returns the start of the text of a value that is written as a literal block.
func (l *loader) blockAfter(at Position) (Position, bool) {
	const longestHeader = 1024 // keeps a file of one long line from being searched for each key
	if at.Line < 1 || at.Line >= len(l.lines) || len(l.lines[at.Line-1]) > longestHeader || !blockHeader.MatchString(l.lines[at.Line-1]) {
		return at, false
	}
	first := l.lines[at.Line]
	return Position{at.File, at.Line + 1, 1 + len(first) - len(strings.TrimLeft(first, " "))}, true
}

// misspells returns the entry that was probably meant to be a key which the mapping lacks.
func misspells(m *settings.Node, key string) *settings.Entry {
	if m.Get(key) != nil {
		return nil
	}
	for i, e := range m.Entries {
		if settings.Nearest(e.Key, []string{key}) != "" {
			return &m.Entries[i]
		}
	}
	return nil
}

func (l *loader) typeOf(stage settings.Entry) Stage {
	name := stage.Value.Get("type")
	if slip := misspells(stage.Value, "type"); slip != nil {
		l.reportAt(slip.At, stage.Key, `type is required; did you mean "type" in place of %s?`, settings.Quote(slip.Key))
		return nil
	}
	if name == nil || name.Shape != settings.Scalar {
		l.reportAt(stage.At, stage.Key, "type is required; use %s", settings.List(l.typeNames))
		return nil
	}
	t := l.types[name.Text]
	if t == nil {
		t = l.types[settings.Fold(name.Text)]
	}
	if t == nil {
		l.reportAt(name.At, stage.Key, "type %s is unknown; %s", name, settings.Hint(name.Text, l.typeNames))
	}
	return t
}

func (l *loader) loadEdges(n *Node, from *settings.Node) {
	n.at["from"] = Position(from.At)
	for i, item := range from.AsList() {
		if l.full() {
			return
		}
		var e Edge
		var d settings.Decoder
		n.at[edgeKey(i)] = Position(item.At)
		if long := longEdge(item); long.Shape == settings.Mapping {
			d.Decode(long, &e)
		} else {
			l.reportAt(item.At, n.name, "from must be a stage's name, an edge such as {stage: cam, memory: device}, or a list of those, not %s", item)
			l.badEdges[n] = true
		}
		for key, at := range d.At {
			n.at[edgeKey(i)+"."+key] = Position(at)
		}
		l.adopt(n.name, d.Problems)
		l.badEdges[n] = l.badEdges[n] || len(d.Problems) > 0
		n.from = append(n.from, e)
	}
}

// longEdge spells out an edge that is only a stage's name.
func longEdge(edge *settings.Node) *settings.Node {
	if edge.Shape != settings.Scalar {
		return edge
	}
	return (&settings.Node{At: edge.At}).With("stage", edge)
}
