package output

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// A percent sign that starts neither of these is part of the name, as in "50%#.png".
var percentSyntax = regexp.MustCompile(`%%|%[0-9]{0,2}d|%`)

// filePattern names the file of each frame.
type filePattern struct {
	format string // for Sprintf, with one argument if counts is set
	counts bool
}

// parsePattern looks for a counter in the last element only, because the folders may be
// those of the pipeline's own file, which nobody wrote as a pattern.
func parsePattern(path string) (filePattern, error) {
	folder, name := filepath.Split(path)
	counters := 0
	format := percentSyntax.ReplaceAllStringFunc(name, func(verb string) string {
		if !strings.HasSuffix(verb, "d") {
			return "%%"
		}
		counters++
		return "%0" + verb[1:] // %5d pads with zeros too, as in ffmpeg
	})
	if counters > 1 {
		return filePattern{}, fmt.Errorf("path %q has %d counters; keep one, and write %%%% for a percent sign", name, counters)
	}
	return filePattern{strings.ReplaceAll(folder, "%", "%%") + format, counters == 1}, nil
}

func (p filePattern) name(n uint64) string {
	var args []any
	if p.counts {
		args = append(args, n)
	}
	return fmt.Sprintf(p.format, args...)
}
