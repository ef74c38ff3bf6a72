package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/eglpipe/eglpipe/internal/numbered"
	"github.com/eglpipe/eglpipe/internal/settings"
)

// CheckOutput returns an error if a file that the caller writes at path would replace one
// that the graph reads or writes. The error reads on from a name for that output.
func (g *Graph) CheckOutput(path string) error {
	return newClaim(nil, settings.Path{Name: path, Writes: true}).check(g.claims(nil))
}

// checkFiles refuses an output that would replace an input or another output.
func (v *validator) checkFiles() {
	claims := v.graph.claims(v.badSettings)
	for i, c := range claims {
		if !c.Writes || v.full() {
			continue
		}
		if err := c.check(claims[:i]); err != nil {
			v.report(c.node, c.Key, "%s %q %w", c.Key, c.Name, err)
		}
	}
}

// claim is the files that one path stands for, with every link followed.
type claim struct {
	settings.Path
	node    *Node // nil for the pipeline's own file
	folder  string
	counter namer // of names in the folder; nil for a single file
	// files has an input's files. For a numbered output it has samples, and where the links
	// among its files lead.
	files []string
}

// namer is a pattern for the names of many files.
type namer interface {
	Name(n uint64) string
	Matches(name string) bool
}

// namerOf returns the pattern in the last element of a path, if there is one. The stage reports
// one that is wrong.
func namerOf(p settings.Path, name string) (_ namer, single string) {
	if p.Series {
		if series, err := numbered.ParseSeries(name); err == nil {
			return series, ""
		}
	}
	// An input that has exactly this name is no pattern.
	if _, missing := os.Lstat(p.Name); p.Numbered && (p.Writes || missing != nil) {
		if counter, err := numbered.Parse(name); err == nil && counter.Counts() {
			return counter, ""
		} else if err == nil {
			return nil, counter.Name(0)
		}
	}
	return nil, name
}

// claims lists the inputs, and then the outputs.
func (g *Graph) claims(skip map[*Node]bool) []claim {
	var inputs, outputs []claim
	if own := g.at.of("").File; own != "" {
		inputs = append(inputs, newClaim(nil, settings.Path{Name: own}))
	}
	for _, n := range g.nodes {
		if skip[n] {
			continue
		}
		for _, p := range settings.Paths(n.stage) {
			if p.Writes {
				outputs = append(outputs, newClaim(n, p))
			} else {
				inputs = append(inputs, newClaim(n, p))
			}
		}
	}
	return append(inputs, outputs...)
}

func newClaim(n *Node, p settings.Path) claim {
	folder, name := filepath.Split(p.Name)
	c := claim{Path: p, node: n, folder: realPath(folder)}
	if c.counter, name = namerOf(p, name); c.counter != nil {
		c.listFiles()
	} else if info, err := os.Stat(folder + name); err != nil || info.Mode()&fs.ModeCharDevice == 0 { // all may share /dev/null
		c.files = []string{realPath(folder + name)}
	}
	return c
}

func (c *claim) listFiles() {
	entries, _ := os.ReadDir(c.folder) // what cannot be listed holds nothing to lose
	for _, e := range entries {
		switch {
		case !c.counter.Matches(e.Name()):
		case e.Type() == fs.ModeSymlink:
			c.files = append(c.files, realPath(filepath.Join(c.folder, e.Name())))
		case !c.Writes:
			c.files = append(c.files, filepath.Join(c.folder, e.Name()))
		}
	}
	// Counters of different widths meet at a power of ten, as %d and %03d do at 100.
	for n := uint64(0); c.Writes && n <= 1e9; n = max(10*n, 1) {
		c.files = append(c.files, filepath.Join(c.folder, c.counter.Name(n)))
	}
	slices.Sort(c.files)
}

// covers reports whether this output writes the file.
func (c claim) covers(file string) bool {
	_, listed := slices.BinarySearch(c.files, file)
	return listed || c.counter != nil && c.counter.Matches(filepath.Base(file)) && filepath.Dir(file) == c.folder
}

// check holds this output against other claims.
func (c claim) check(others []claim) error {
	for _, other := range others {
		clash := slices.ContainsFunc(other.files, c.covers) || other.Writes && slices.ContainsFunc(c.files, other.covers)
		switch {
		case !clash:
		case other.node == nil:
			return errors.New("would replace the pipeline's own file")
		case other.Writes:
			return fmt.Errorf("would replace what %s writes (%s %q); choose another name", other.node.name, other.Key, other.Name)
		default:
			return fmt.Errorf("would replace what %s reads (%s %q); choose another name", other.node.name, other.Key, other.Name)
		}
	}
	return nil
}

// realPath makes a path absolute, and follows the links in as much of it as exists.
func realPath(path string) string {
	if folder, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = folder + "/" + path // Join would apply ".." before the links
	}
	for rest := ""; ; path, rest = filepath.Dir(path), filepath.Join(filepath.Base(path), rest) {
		if found, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Join(found, rest)
		} else if path == filepath.Dir(path) {
			return filepath.Join(path, rest)
		}
		path = filepath.Clean(path)
	}
}
