package capture

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eglpipe/eglpipe/internal/disk"
	"github.com/eglpipe/eglpipe/internal/gst"
)

var placeholder = regexp.MustCompile(`%(0?[1-9][0-9]?)?d`)

// sequence is a run of numbered files.
type sequence struct {
	// pattern is for printf, in Go and in C: its one verb is the number, and every other
	// percent sign is doubled.
	pattern      string
	first, count int
	beyond       int // files after the first gap
}

func (s sequence) path(i int) string { return fmt.Sprintf(s.pattern, s.first+i) }

func escapePercent(s string) string { return strings.ReplaceAll(s, "%", "%%") }

// findSequence lists the files of a path whose last element holds a placeholder such as
// %05d. It returns nil for any other path.
func findSequence(path string) (*sequence, error) {
	dir, name := filepath.Split(path)
	found := placeholder.FindAllStringIndex(name, -1)
	if found == nil {
		return nil, nil
	}
	at := found[len(found)-1]
	prefix, verb, suffix := name[:at[0]], name[at[0]:at[1]], name[at[1]:]
	entries, err := os.ReadDir(filepath.Clean(dir))
	if err != nil {
		return nil, disk.Cause(err)
	}
	var numbers []int
	for _, e := range entries {
		digits := strings.TrimSuffix(strings.TrimPrefix(e.Name(), prefix), suffix)
		n, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 30) // multifilesrc counts in an int
		if err == nil && e.Name() == prefix+fmt.Sprintf(verb, n)+suffix {
			numbers = append(numbers, int(n))
		}
	}
	if numbers == nil {
		return nil, fmt.Errorf("no file in that folder has a name like %s", prefix+fmt.Sprintf(verb, 1)+suffix)
	}
	slices.Sort(numbers)
	s := &sequence{pattern: escapePercent(dir+prefix) + verb + escapePercent(suffix), first: numbers[0]}
	for s.count < len(numbers) && numbers[s.count] == s.first+s.count {
		s.count++
	}
	s.beyond = len(numbers) - s.count
	return s, nil
}

// config makes one buffer of each file, which is what image decoders and EXIF need.
func (s sequence) config(media string) gst.Config {
	source := gst.Element{Factory: "multifilesrc", Properties: map[string]string{
		"location":    s.pattern,
		"index":       strconv.Itoa(s.first),
		"num-buffers": strconv.Itoa(s.count),
		"caps":        media,
	}}
	return gst.Config{Chain: []gst.Element{source}, Decode: true, Images: media}
}

func (s sequence) notes() []string {
	if s.beyond == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s is missing, so the %d files after it are not played", s.path(s.count), s.beyond)}
}

func (s sequence) ended(frames int, cause error) error {
	switch {
	case frames >= s.count:
		return cause
	case cause != nil:
		return fmt.Errorf("at %s: %w", s.path(frames), cause)
	}
	return fmt.Errorf("only %d of its %d images could be decoded; check that %s is whole, and of the first one's kind", frames, s.count, s.path(frames))
}
