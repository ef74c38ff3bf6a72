package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
)

// Position is a place in a file. Line is 0 where there is none, as for a graph built
// in Go.
type Position struct {
	File         string
	Line, Column int
}

// String returns FILE:LINE:COLUMN, or only the file where there is no line.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// positions finds the values in a file by their dotted keys.
type positions map[string]Position

// blockMark follows a key for the first line of its text, where that keeps the file's lines.
const blockMark = "|"

// of returns the position of a key, or else of the nearest key around it.
func (p positions) of(key string) Position {
	for {
		if at, ok := p[key]; ok || key == "" {
			return at
		}
		key = key[:max(strings.LastIndexByte(key, '.'), 0)]
	}
}

// Error is a failure with its owner.
type Error struct {
	Position Position
	Stage    string // empty if it concerns the whole graph
	Err      error
}

// Error puts the position and the stage in front of the cause.
func (e *Error) Error() string {
	text := e.Err.Error()
	for _, owner := range []string{e.Stage, e.Position.String()} {
		if owner != "" {
			text = owner + ": " + text
		}
	}
	return text
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Problems is everything that is wrong with a graph, or keeps it from being planned.
// No frame has been processed.
type Problems []*Error

// Error gives each problem a line.
func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, e := range p {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap lets errors.Is and errors.As see each problem.
func (p Problems) Unwrap() []error {
	errs := make([]error, len(p))
	for i, e := range p {
		errs[i] = e
	}
	return errs
}

// blame makes err this stage's error, at the line of the key that it names.
func (n *Node) blame(err error) *Error {
	at := n.at.of("")
	if keyed, ok := errors.AsType[*KeyError](err); ok {
		at = n.at.of(keyed.Key)
		if block, ok := n.at[keyed.Key+blockMark]; ok && keyed.Line > 0 {
			at = block
			at.Line += keyed.Line - 1
		}
	}
	return &Error{Position: at, Stage: n.name, Err: n.conceal(err)}
}

var errFault = errors.New("its kernel faulted on the GPU")

// blameFault returns the error of the stage whose work has broken the device, if err shows that.
func (g *Graph) blameFault(d frame.Device, err error) *Error {
	witness, ok := d.(driver.Witness)
	if !ok {
		return nil
	}
	suspects, cause := witness.Suspects(err)
	i := slices.IndexFunc(g.nodes, func(n *Node) bool { return len(suspects) > 0 && n.name == suspects[0] })
	if i < 0 {
		return nil
	}
	unless := ""
	if len(suspects) > 1 {
		unless = ", unless it was that of " + strings.Join(suspects[1:], " or ") + ", which ran at the same time"
	}
	return g.nodes[i].blame(fmt.Errorf("%w%s: %w; check its indices and pointers, or run it under compute-sanitizer", errFault, unless, cause))
}

// KeyError blames one of a stage's keys, so that the message can give its line.
// Validate, Plan and Open may return it, or several joined with errors.Join.
type KeyError struct {
	Key  string // such as "size" or "mount.facing"
	Line int    // within the key's text, from 1; 0 blames all of it
	Err  error
}

// Error is the text of the cause, which should name the key itself.
func (e *KeyError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *KeyError) Unwrap() error { return e.Err }

// KeyErrorf returns a [KeyError] with a formatted cause.
func KeyErrorf(key, format string, args ...any) error {
	return &KeyError{Key: key, Err: fmt.Errorf(format, args...)}
}
