package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/eglpipe/eglpipe/internal/settings"
)

// The limits of a graph.
const (
	maxStages     = 2048
	maxNameLength = 128
)

const stageNamePattern = `^[A-Za-z0-9_-]+$`

var stageNameSyntax = regexp.MustCompile(stageNamePattern)

// Validate returns [Problems] with all that can be found wrong before a format is known.
// It opens no device.
func (g *Graph) Validate() error {
	v := validator{graph: g}
	return v.validate()
}

// validator gathers the problems of one graph.
type validator struct {
	graph    *Graph
	problems Problems
	// A loader has already reported why these stages lack settings or edges, so what
	// follows from that is left unsaid.
	badSettings, badEdges map[*Node]bool
	byName                map[string]*Node
}

func (v *validator) validate() error {
	g := v.graph
	if len(g.nodes) > maxStages {
		v.reportGraph("stages", fmt.Errorf("%d stages are too many; the limit is %d", len(g.nodes), maxStages))
		return v.result()
	}
	for _, p := range settings.Check(headerOf(g)) {
		v.reportGraph(p.Key, p.Err)
	}
	v.byName = make(map[string]*Node, len(g.nodes))
	for _, n := range g.nodes {
		v.checkName(n)
		v.checkSettings(n)
	}
	v.checkWiring()
	v.checkFiles()
	return v.result()
}

// result lists the problems in the order of the file.
func (v *validator) result() error {
	if len(v.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(v.problems, func(a, b *Error) int {
		return cmp.Or(cmp.Compare(a.Position.Line, b.Position.Line), cmp.Compare(a.Position.Column, b.Position.Column))
	})
	if v.full() {
		return append(v.problems[:settings.MaxProblems], &Error{
			Position: v.graph.at.of(""), Err: fmt.Errorf("stopped after %d problems", settings.MaxProblems),
		})
	}
	return v.problems
}

func (v *validator) full() bool { return len(v.problems) > settings.MaxProblems }

func (v *validator) reportGraph(key string, err error) {
	v.problems = append(v.problems, &Error{Position: v.graph.at.of(key), Err: err})
}

func (v *validator) report(n *Node, key, format string, args ...any) {
	v.problems = append(v.problems, n.blame(KeyErrorf(key, format, args...)))
}

func (v *validator) checkName(n *Node) {
	var err error
	switch {
	case len(n.name) > maxNameLength:
		err = fmt.Errorf("the stage name %s is longer than %d characters", settings.Quote(n.name), maxNameLength)
	case !stageNameSyntax.MatchString(n.name):
		err = fmt.Errorf("the stage name %q is not allowed; use letters from A to Z, digits, _ and -", n.name)
	case v.byName[n.name] != nil:
		v.report(n, "", "another stage has this name")
		return
	}
	if err != nil {
		v.problems = append(v.problems, &Error{Position: n.at.of(""), Err: err})
	}
	v.byName[n.name] = n
}

func (v *validator) checkSettings(n *Node) {
	if v.badSettings[n] {
		return
	}
	if isNilStage(n.stage) {
		v.report(n, "", "the stage is nil")
		return
	}
	if !usable(n.stage) {
		v.report(n, "", "%T is neither a Source nor an Operator: it needs an Open or a Plan method", n.stage)
		return
	}
	problems := append(settings.Check(n.stage), settings.Check(n.Recovery)...)
	for _, p := range problems {
		v.report(n, p.Key, "%w", p.Err)
	}
	// A stage's own rules may count on those of its tags.
	if own, ok := n.stage.(interface{ Validate() error }); ok && len(problems) == 0 && !v.full() {
		v.checkOwnRules(n, own.Validate)
	}
}

func (v *validator) checkOwnRules(n *Node, validate func() error) {
	defer func() {
		if cause := recover(); cause != nil {
			v.report(n, "", "panic in Validate: %v", cause)
		}
	}()
	v.reportEach(n, validate())
}

// reportEach gives each of several joined errors its own line.
func (v *validator) reportEach(n *Node, err error) {
	joined, ok := err.(interface{ Unwrap() []error })
	switch {
	case ok && errors.Join(joined.Unwrap()...).Error() == err.Error(): // not fmt.Errorf with several %w
		for _, each := range joined.Unwrap() {
			v.reportEach(n, each)
		}
	case err != nil:
		v.problems = append(v.problems, n.blame(err))
	}
}

func isNilStage(s Stage) bool {
	v := reflect.ValueOf(s)
	return !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Func) && v.IsNil()
}

// usable reports whether a stage's methods can be called, and it has a part to play.
func usable(s Stage) bool {
	switch s.(type) {
	case Source, Operator:
		return !isNilStage(s)
	}
	return false
}

// fileHeader holds the top-level keys of a file, other than its stages.
type fileHeader struct {
	Version int     `key:"version" default:"1" min:"1" max:"1" doc:"The version of the file format."`
	Name    string  `key:"name" doc:"The pipeline's name, for plans."`
	Backend Backend `key:"backend" doc:"Where kernels run. With auto, CUDA where there is a GPU; cuda without one is an error."`
	Strict  bool    `key:"strict" doc:"Makes every fallback an error."`
	Fuse    *bool   `key:"fuse" default:"true" doc:"Lets a chain of stages become one launch."`
}

func headerOf(g *Graph) fileHeader {
	return fileHeader{Name: g.Name, Backend: g.Backend, Strict: g.Strict, Fuse: new(!g.NoFuse)}
}
