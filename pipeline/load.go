package pipeline

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/internal/settings"
)

// Load reads a graph from a YAML file and validates it. The file may use the given types
// of stage, each of which starts as a copy of its value here. The error is [Problems].
//
// Each text in set overrides the file: "cam.size=1280x720", "rect.from.memory=managed" or
// "backend=cpu". An empty value removes the key. A path in one is relative to the working
// folder, and a path in the file to the file's.
func Load(path string, types []Stage, set ...string) (*Graph, error) {
	return Loader{Types: types, Set: set}.Load(path)
}

// Loader reads files as [Load] does, and can put other stages in the place of a file's.
type Loader struct {
	Types []Stage  // that a file may use
	Set   []string // overrides, such as "cam.size=1280x720"
	// Swap, if set, sees each stage before it is validated, and returns another in its place, or nil.
	// The other keeps the name and the edges. The first one's files and variables need not exist.
	Swap func(name string, s Stage) Stage
}

// Load reads and validates a file.
func (o Loader) Load(path string) (*Graph, error) {
	data, err := readPipelineFile(path)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, Problems{{Position: Position{File: settings.Mask(path)}, Err: err}} // it may be a camera's URL
	}
	return o.loadBytes(path, data)
}

// readPipelineFile stops one byte past the limit, so that an endless file is refused too.
func readPipelineFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(f, settings.MaxFileBytes+1))
	return data, errors.Join(err, f.Close())
}

// loader builds a graph from a file's nodes.
type loader struct {
	validator
	swap      func(string, Stage) Stage
	types     map[string]Stage
	typeNames []string
	lines     []string // of the file
	// secretKeys are the last parts of those keys, of any type, whose values may not be shown.
	secretKeys []string
}

func (o Loader) loadBytes(path string, data []byte) (*Graph, error) {
	l := loader{swap: o.Swap, types: map[string]Stage{}, lines: strings.Split(string(data), "\n"), validator: validator{
		graph:       &Graph{at: positions{"": {File: path}}},
		badSettings: map[*Node]bool{}, badEdges: map[*Node]bool{},
	}}
	if err := checkTypes(o.Types); err != nil {
		return nil, Problems{{Err: err}}
	}
	for _, t := range o.Types {
		l.types[t.Spec().Type] = t
		l.typeNames = append(l.typeNames, t.Spec().Type)
	}
	l.secretKeys = secretKeys(o.Types)
	root, problems := settings.Parse(path, data)
	for _, p := range problems {
		stage := ""
		if keys := strings.Split(p.Key, "."); len(keys) > 1 && keys[0] == "stages" {
			stage = keys[1]
		}
		l.reportAt(p.At, stage, "%w", l.unquoted(p))
	}
	if root == nil || !l.loadRoot(root, o.Set) {
		return nil, l.result()
	}
	if err := l.validate(); err != nil {
		return nil, err
	}
	return l.graph, nil
}

func (l *loader) adopt(stage string, problems []settings.Problem) {
	for _, p := range problems {
		l.reportAt(p.At, stage, "%w", p.Err)
	}
}

func (l *loader) reportAt(at settings.Position, stage, format string, args ...any) {
	l.problems = append(l.problems, &Error{Position: Position(at), Stage: stage, Err: fmt.Errorf(format, args...)})
}

// loadRoot reports whether it found stages to validate.
func (l *loader) loadRoot(root *settings.Node, set []string) bool {
	if root.Shape != settings.Mapping {
		l.reportAt(root.At, "", "a pipeline is a map with the key stages, but this file holds %s", root)
		return false
	}
	for _, text := range set {
		root = l.override(root, text)
	}
	root.Entries = slices.DeleteFunc(slices.Clone(root.Entries), func(e settings.Entry) bool { return strings.HasPrefix(e.Key, "x-") })

	var h fileHeader
	d := settings.Decoder{Others: []string{"stages"}}
	d.Decode(root, &h)
	l.adopt("", d.Problems)
	g := l.graph
	g.Name, g.Backend, g.Strict, g.NoFuse = h.Name, h.Backend, h.Strict, h.Fuse != nil && !*h.Fuse
	for key, at := range d.At {
		g.at[key] = Position(at)
	}

	stages := root.Get("stages")
	switch {
	case stages == nil && len(d.Problems) > 0: // most likely misspelt
		return false
	case stages == nil:
		l.reportAt(root.At, "", "stages is required")
		return false
	case stages.Shape != settings.Mapping:
		l.reportAt(stages.At, "", "stages must be a map from each stage's name to its keys, not %s", stages)
		return false
	}
	g.at["stages"] = Position(stages.At)
	for _, e := range stages.Entries {
		if l.full() {
			return false
		}
		l.loadStage(e)
	}
	return true
}
