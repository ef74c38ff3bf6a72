// Package numbered names files by a counter, as in "out/%05d.png" or "out/{n}.mp4". It keeps no state, so
// any goroutine may call it.
package numbered

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// A percent sign that starts neither of these is part of the name, as in "50%#.png".
var percentSyntax = regexp.MustCompile(`%%|%[0-9]{0,2}d`)

// Pattern is a path with at most one counter.
type Pattern struct {
	prefix, suffix string
	verb           string // empty without a counter, and then the prefix is the whole path
}

// Parse looks for a counter in the last element only, because the folders may be those of
// the pipeline's own file, which nobody wrote as a pattern.
func Parse(path string) (Pattern, error) {
	folder, name := filepath.Split(path)
	unescape := strings.NewReplacer("%%", "%").Replace
	p, counters := Pattern{prefix: folder + unescape(name)}, 0
	for _, at := range percentSyntax.FindAllStringIndex(name, -1) {
		if verb := name[at[0]:at[1]]; verb != "%%" {
			counters++
			// %5d pads with zeros too, as in ffmpeg.
			p = Pattern{folder + unescape(name[:at[0]]), unescape(name[at[1]:]), "%0" + verb[1:]}
		}
	}
	if counters > 1 {
		return Pattern{}, fmt.Errorf("path %q has %d counters; keep one, and write %%%% for a percent sign", name, counters)
	}
	return p, nil
}

// Counts reports whether there is a counter.
func (p Pattern) Counts() bool { return p.verb != "" }

// Name returns the path of file n.
func (p Pattern) Name(n uint64) string {
	if !p.Counts() {
		return p.prefix
	}
	return p.prefix + fmt.Sprintf(p.verb, n) + p.suffix
}

// Matches reports whether Name gives this path for some number.
func (p Pattern) Matches(path string) bool {
	rest, ok := strings.CutPrefix(path, p.prefix)
	if !ok || !p.Counts() {
		return ok && rest == ""
	}
	n, err := strconv.ParseUint(strings.TrimSuffix(rest, p.suffix), 10, 64)
	return err == nil && p.Name(n) == path
}
