package numbered

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	braceSyntax  = regexp.MustCompile(`\{\s*\pL+[^{}]*\}`)
	paddedSyntax = regexp.MustCompile(`%0[0-9]{1,2}d`)
)

const (
	timeLayout = "2006-01-02T15-04-05Z" // FAT has no colons
	timeSyntax = `\d{4}-\d\d-\d\dT\d\d-\d\d-\d\dZ`
	// A longer number is a stranger's, such as a time in milliseconds.
	numberSyntax = `(\d{1,12})`
)

// Series names the files of a recording, as in "out/{time}-{n}.mp4". Without {n}, file 0 has the
// path's own name, and the others have their number before its ending: a.mp4, a.part001.mp4.
type Series struct {
	Folder         string // empty, or with its last separator
	name           string // with the placeholders in lower case
	counted, timed bool
	syntax         *regexp.Regexp
}

// ParseSeries looks for {n} and {time} in the last element.
func ParseSeries(path string) (Series, error) {
	folder, name := filepath.Split(path)
	if lower := strings.ToLower(folder); strings.Contains(lower, "{n}") || strings.Contains(lower, "{time}") {
		return Series{}, fmt.Errorf("path has {n} or {time} in the folder %q; move it into the file's name", folder)
	}
	if verb := paddedSyntax.FindString(name); verb != "" {
		return Series{}, fmt.Errorf("path %q has %s; write {n} for the file's number", name, verb)
	}
	s := Series{Folder: folder, name: braceSyntax.ReplaceAllStringFunc(name, strings.ToLower)}
	for _, word := range braceSyntax.FindAllString(s.name, -1) {
		switch {
		case word == "{n}" && !s.counted:
			s.counted = true
		case word == "{time}" && !s.timed:
			s.timed = true
		default:
			return Series{}, fmt.Errorf("path %q has %s; it may hold {n} and {time}, once each", name, word)
		}
	}
	ending := filepath.Ext(s.name)
	stem := strings.NewReplacer(`\{n\}`, numberSyntax, `\{time\}`, timeSyntax).Replace(regexp.QuoteMeta(strings.TrimSuffix(s.name, ending)))
	if !s.counted {
		stem += `(?:\.part` + numberSyntax + `)?`
	}
	var err error
	if s.syntax, err = regexp.Compile("^" + stem + regexp.QuoteMeta(ending) + "$"); err != nil || braceSyntax.MatchString(ending) {
		return Series{}, fmt.Errorf("path %q is not UTF-8 text, or has a placeholder in its ending", name)
	}
	return s, nil
}

// Counted reports whether there is an {n}.
func (s Series) Counted() bool { return s.counted }

// Timed reports whether there is a {time}.
func (s Series) Timed() bool { return s.timed }

// Name returns the name that file n would have at the zero time.
func (s Series) Name(n uint64) string { return s.NameAt(n, time.Time{}) }

// Matches reports whether a name in the folder is of the series.
func (s Series) Matches(name string) bool { return s.syntax.MatchString(name) }

// NameAt returns the name in the folder of file n, which starts at a time.
func (s Series) NameAt(n uint64, start time.Time) string {
	name := strings.NewReplacer("{n}", fmt.Sprintf("%05d", n), "{time}", start.UTC().Format(timeLayout)).Replace(s.name)
	if s.counted || n == 0 {
		return name
	}
	ending := filepath.Ext(name)
	return fmt.Sprintf("%s.part%03d%s", strings.TrimSuffix(name, ending), n, ending)
}

// Number returns the number in a name of the series, however it is padded.
func (s Series) Number(name string) (n uint64, ok bool) {
	m := s.syntax.FindStringSubmatch(name)
	if m == nil {
		return 0, false
	}
	n, _ = strconv.ParseUint(m[1], 10, 64) // it is empty for file 0
	return n, true
}
