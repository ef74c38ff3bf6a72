package display

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eglpipe/eglpipe/internal/usertext"
)

const maxShaderBytes = 512 << 10

var shaderText = usertext.Kind{Noun: "shader", Wanted: "the shader's GLSL source", Marks: "{#\n", MaxBytes: maxShaderBytes}

// load reads the shader, and finds what it declares.
func (s Shader) load() (*glsl, error) {
	text, err := shaderText.Read(s.Source, s.File)
	if err != nil {
		return nil, err
	}
	return parseGLSL(text, s.blame)
}

func (s Shader) blame(line int, fault string) error { return usertext.Blame(s.File, line, fault) }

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
