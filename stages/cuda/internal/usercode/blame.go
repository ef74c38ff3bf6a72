package usercode

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eglpipe/eglpipe/internal/usertext"
)

const (
	// userFile is what the compilers call the user's text.
	userFile  = "kernel.cu"
	maxFaults = 10
)

func (c *Code) blame(line int, fault string) error { return usertext.Blame(c.file, line, fault) }

var (
	// sourceFault matches NVRTC's "name(12): error: text", and "name:12:5: error: text" of GCC and clang.
	sourceFault = regexp.MustCompile(`^(\S+?)[(:](\d+)(?:\)|:\d+)?: (?:catastrophic |fatal )?error(?: #[\w-]+)?: *(.*)`)
	ptxFault    = regexp.MustCompile(`(ptx input), line (\d+); (?:error|fatal) *: *(.*)`)
)

// explain turns a compiler's log into one error for each fault.
func (c *Code) explain(compiler, log string) error {
	pattern, own := sourceFault, userFile
	if c.Form == PTX {
		pattern, own = ptxFault, "ptx input"
	}
	var faults []error
	var seen []string
	var elsewhere error
	for text := range strings.Lines(log) {
		switch m := pattern.FindStringSubmatch(text); {
		case m == nil || len(faults) == maxFaults || slices.Contains(seen, m[2]+m[3]):
		case m[1] == own:
			line, _ := strconv.Atoi(m[2])
			faults, seen = append(faults, c.blame(line, m[3])), append(seen, m[2]+m[3])
		case elsewhere != nil:
		case m[1] == eachPixelFile:
			elsewhere = c.blame(c.lineOf(pixelFunction), "pixel must take (int x, int y, const Frames &f), and every brace must be closed: "+m[3])
		default:
			elsewhere = c.blame(0, fmt.Sprintf("in %s: %s", m[1], m[3]))
		}
	}
	switch {
	case faults != nil:
		return errors.Join(faults...)
	case elsewhere != nil:
		return elsewhere
	}
	return c.blame(0, fmt.Sprintf("%s refuses the kernel: %.1000s", compiler, strings.Join(strings.Fields(log), " ")))
}
