package display

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/pipeline"
)

const maxShaderBytes = 512 << 10

// load reads the shader, and finds what it declares.
func (s Shader) load() (*glsl, error) {
	text := s.Source
	switch {
	case s.Source != "" && s.File != "":
		return nil, pipeline.KeyErrorf("file", "source and file both give the shader; remove one")
	case s.Source == "" && s.File == "":
		return nil, errors.New("a shader needs its text as source, or the name of a file")
	case s.File != "":
		var err error
		if text, err = readShader(s.File); err != nil {
			return nil, &pipeline.KeyError{Key: "file", Err: err}
		}
	case !strings.ContainsAny(text, "{#\n"):
		return nil, s.blame(0, fmt.Sprintf("%s is not a shader's text; the name of a file goes under file", settings.Quote(text)))
	}
	if len(text) > maxShaderBytes {
		return nil, s.blame(0, fmt.Sprintf("the shader is larger than %d KiB, which is the limit", maxShaderBytes>>10))
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text)
	if err != nil || strings.ContainsRune(text, 0) {
		return nil, s.blame(0, "this is not text; give the shader's GLSL source")
	}
	return parseGLSL(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), s.blame)
}

func readShader(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // it is read more than once
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(f, maxShaderBytes+1))
	return string(data), errors.Join(err, f.Close())
}

// blame gives a fault the line of the user's text, which is 0 where it has none.
func (s Shader) blame(line int, fault string) error {
	switch {
	case s.File != "" && line > 0:
		return pipeline.KeyErrorf("file", "%s:%d: %s", s.File, line, fault)
	case s.File != "":
		return pipeline.KeyErrorf("file", "%s: %s", s.File, fault)
	case line > 0:
		return &pipeline.KeyError{Key: "source", Line: line, Err: fmt.Errorf("line %d of source: %s", line, fault)}
	}
	return pipeline.KeyErrorf("source", "%s", fault)
}

// logLine matches Mesa's "0:12(5): error: text", NVIDIA's "0(12) : error C1503: text" and the
// "ERROR: 0:12: text" of most others.
var logLine = regexp.MustCompile(`^(?:\d+:(\d+)\(\d+\): (?:preprocessor )?error|\d+\((\d+)\) ?: (?:fatal )?error(?: [A-Z]\d+)?|ERROR: \d+:(\d+)): *(.*)`)

// explain turns a driver's log into one error for each fault.
func (s Shader) explain(log string) error {
	var faults []error
	var seen []string
	for text := range strings.Lines(log) {
		if m := logLine.FindStringSubmatch(text); m != nil && !slices.Contains(seen, m[1]+m[2]+m[3]+m[4]) {
			line, _ := strconv.Atoi(m[1] + m[2] + m[3])
			faults, seen = append(faults, s.blame(line-headerLines, m[4])), append(seen, m[1]+m[2]+m[3]+m[4])
		}
	}
	if faults == nil {
		return s.blame(0, "GL refuses the shader: "+strings.Join(strings.Fields(log), " "))
	}
	return errors.Join(faults...)
}
