// Package usercode reads, compiles and loads the source of a kernel stage. A [Code] never
// changes, so any goroutine may use it.
package usercode

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/eglpipe/eglpipe/internal/usertext"
	"github.com/eglpipe/eglpipe/pipeline"
)

var kernelText = usertext.Kind{Noun: "kernel", Wanted: "CUDA source, or PTX from nvcc --ptx", Marks: "{\n", MaxBytes: 4 << 20}

// Form is one of the ways to write a kernel.
type Form uint8

// The forms.
const (
	OfPixel Form = iota // a function of a pixel
	Whole               // a __global__ function
	PTX
)

// Code is a kernel's text, with the values of its params in it and its lines where they were.
type Code struct {
	Form Form
	Gray bool // the function of a pixel returns one number

	file  string // empty if the text is the key source
	entry string // as the user gave it
	text  string
	bare  string // the text before params, with comments and strings blanked
}

var (
	commentOrString = regexp.MustCompile(`//[^\n]*|(?s:/\*.*?\*/)|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'`)
	ptxVersion      = regexp.MustCompile(`^\s*\.version\s`)
	wholeKernel     = regexp.MustCompile(`\b__global__\b`)
	pixelFunction   = regexp.MustCompile(`\b(\w+)\s+pixel\s*\([^(){};]*\)\s*\{`)
	dynamicShared   = regexp.MustCompile(`\bextern\s+__shared__`)
	include         = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*include\b`)
	given           = regexp.MustCompile(`^[ \t]*[<"](eglpipe|cuda|cuda_runtime|device_launch_parameters|c?(math|stdint|stdio|stdlib|assert|float)|limits\.h|climits)(\.h)?[>"]`)
	inputByNumber   = regexp.MustCompile(`\.in\s*\[\s*(\d{1,6})\s*\]`)
)

// Load reads the text in source, or else the file, and checks all that takes no compiler.
func Load(source, file, entry string, params map[string][]float64) (*Code, error) {
	text, err := kernelText.Read(source, file)
	if err != nil {
		return nil, err
	}
	c := &Code{file: file, entry: entry, text: text}
	c.bare = commentOrString.ReplaceAllStringFunc(c.text, blank)
	switch function := pixelFunction.FindStringSubmatch(c.bare); {
	case ptxVersion.MatchString(c.bare):
		c.Form = PTX
		if _, _, err := c.findEntry(c.bare); err != nil {
			return nil, err
		}
		return c, c.setParams(ptxParams, params)
	case wholeKernel.MatchString(c.bare):
		c.Form = Whole
	case function == nil:
		return nil, c.blame(0, "the kernel has neither a function float4 pixel(int x, int y, const Frames &f) nor a __global__ one")
	default:
		c.Gray = function[1] == "float" || function[1] == "double"
		if !c.Gray && function[1] != "float3" && function[1] != "float4" {
			return nil, c.blame(c.lineOf(pixelFunction), "pixel returns "+function[1]+"; return float4, float3 or float, with values from 0 to 1")
		}
	}
	if line := c.lineOf(dynamicShared); line > 0 {
		return nil, c.blame(line, "shared memory needs its size in the source; a param can give it")
	}
	return c, errors.Join(c.dropIncludes(), c.setParams(cudaParams, params))
}

// dropIncludes takes out the headers that every kernel has anyway, which NVRTC could not find.
func (c *Code) dropIncludes() error {
	text := []byte(c.text)
	for _, at := range include.FindAllStringIndex(c.bare, -1) {
		rest := c.text[at[1]:]
		if name := given.FindString(rest); name != "" {
			copy(text[at[0]:], blank(c.text[at[0]:at[1]+len(name)]))
		} else if !strings.HasPrefix(strings.TrimLeft(rest, " \t"), "<") { // the cache would miss an edit to it
			return c.blame(c.lineAt(at[0]), "a kernel is one file; paste this header in, or compile both with nvcc and give the PTX")
		}
	}
	c.text = string(text)
	return nil
}

// CheckInputs refuses code that is written for another number of inputs.
func (c *Code) CheckInputs(count int) error {
	switch wanted, line := c.Inputs(); {
	case c.Form == PTX && wanted != count:
		return pipeline.KeyErrorf("from", "from has %d input(s), but the PTX is made for %d; compile it with -DINPUTS=%d", count, wanted, count)
	case wanted > count && !strings.Contains(c.bare, ".inputs"):
		return c.blame(line, fmt.Sprintf("the kernel reads in[%d], but from has %d input(s), which count from 0", wanted-1, count))
	}
	return nil
}

// Inputs is how many the code is seen to read, with the line that names the last.
func (c *Code) Inputs() (count, line int) {
	if c.Form == PTX {
		_, count, _ = c.findEntry(c.bare) // Load has found it
		return count, 0
	}
	count, at := 1, 0
	for _, m := range inputByNumber.FindAllStringSubmatchIndex(c.bare, -1) {
		if i, _ := strconv.Atoi(c.bare[m[2]:m[3]]); i >= count {
			count, at = i+1, m[0]
		}
	}
	return count, c.lineAt(at)
}

// blank keeps the length and the lines of a text.
func blank(text string) string {
	spaces := []byte(text)
	for i, b := range spaces {
		if b != '\n' {
			spaces[i] = ' '
		}
	}
	return string(spaces)
}

func (c *Code) lineAt(offset int) int { return 1 + strings.Count(c.bare[:offset], "\n") }

// lineOf is 0 if there is no match.
func (c *Code) lineOf(r *regexp.Regexp) int {
	if at := r.FindStringIndex(c.bare); at != nil {
		return c.lineAt(at[0])
	}
	return 0
}
