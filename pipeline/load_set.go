package pipeline

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/eglpipe/eglpipe/internal/settings"
)

// override applies one "key=value" or "stage.key=value" to a copy of the file's root.
// Whether the key exists and the value suits it is left to decoding, as for the file's own.
func (l *loader) override(root *settings.Node, text string) *settings.Node {
	at := settings.Position{File: "--set " + l.shown(text)}
	key, written, ok := strings.Cut(text, "=")
	path := strings.Split(strings.TrimSpace(key), ".")
	if !ok || slices.Contains(path, "") {
		l.reportAt(at, "", "write it as stage.key=value, such as cam.size=1280x720")
		return root
	}
	var value *settings.Node
	if written != "" {
		value = settings.ParseFlag(at.File, written)
	}
	if len(path) == 1 {
		return root.With(path[0], value)
	}
	stages := root.Get("stages")
	if stages == nil || stages.Shape != settings.Mapping {
		return root // the file's own problem
	}
	stage, err := overrideStage(stages, path, value, at)
	if err != nil {
		l.reportAt(at, "", "%w", err)
		return root
	}
	return root.With("stages", stages.With(path[0], stage))
}

func overrideStage(stages *settings.Node, path []string, value *settings.Node, at settings.Position) (*settings.Node, error) {
	stage := stages.Get(path[0])
	if stage == nil && path[1] != "type" { // giving a type adds a stage
		var names []string
		for _, e := range stages.Entries {
			names = append(names, e.Key)
		}
		return nil, fmt.Errorf("there is no stage %s; %s", settings.Quote(path[0]), settings.Hint(path[0], names))
	}
	if len(path) > 2 && path[1] == "from" && stage.Get("from") != nil {
		edges, err := overrideEdges(stage.Get("from"), path[2:], value, at)
		return stage.With("from", edges), err
	}
	return replaced(stage, path[1:], value, at)
}

// overrideEdges sets a key of the edge that path starts with, by its index or by the
// stage that it reads, or else of every edge.
func overrideEdges(from *settings.Node, path []string, value *settings.Node, at settings.Position) (*settings.Node, error) {
	edges := &settings.Node{Shape: settings.Sequence, At: from.At}
	for _, item := range from.AsList() {
		edges.Items = append(edges.Items, longEdge(item))
	}
	if _, err := strconv.Atoi(path[0]); err == nil {
		return replaced(edges, path, value, at)
	}
	found := false
	for i, edge := range edges.Items {
		if writer := edge.Get("stage"); len(path) == 1 || len(path) == 2 && writer != nil && writer.Text == path[0] {
			edges.Items[i], found = edge.With(path[len(path)-1], value), true
		}
	}
	if !found {
		return nil, fmt.Errorf("no edge is called %s; write from.KEY, from.INDEX.KEY or from.STAGE.KEY", settings.Quote(path[0]))
	}
	return edges, nil
}

// replaced returns a copy of n with the value at the end of path. Maps that are missing
// on the way are made.
func replaced(n *settings.Node, path []string, value *settings.Node, at settings.Position) (*settings.Node, error) {
	switch {
	case len(path) == 0:
		return value, nil
	case n == nil:
		n = &settings.Node{At: at}
	case n.Shape == settings.Scalar:
		return nil, fmt.Errorf("%s has no key %s", n, settings.Quote(path[0]))
	case n.Shape == settings.Sequence:
		i, err := strconv.Atoi(path[0])
		if err != nil || i < 0 || i >= len(n.Items) {
			return nil, fmt.Errorf("%s is not an index of this list of %d; they count from 0", settings.Quote(path[0]), len(n.Items))
		}
		items := slices.Clone(n.Items)
		if items[i], err = replaced(items[i], path[1:], value, at); items[i] == nil {
			items = slices.Delete(items, i, i+1)
		}
		return &settings.Node{Shape: settings.Sequence, At: n.At, Items: items}, err
	}
	inner, err := replaced(n.Get(path[0]), path[1:], value, at)
	return n.With(path[0], inner), err
}
