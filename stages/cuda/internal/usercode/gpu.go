package usercode

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/buildcache"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/nvrtc"
	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/pipeline"
)

// ForGPU compiles the code, which takes no GPU. The formats are the output's, and then each input's.
func (c *Code) ForGPU(gpu frame.Abilities, formats []frame.Pixel) (*frame.Kernel, error) {
	if c.Form == PTX {
		name, _, err := c.findEntry(c.bare)
		return &frame.Kernel{Name: name, PTX: []byte(c.text)}, err
	}
	compiler, err := nvrtc.Find(gpu.Driver)
	if err != nil {
		return nil, err
	}
	options := []string{compiler.Target(gpu.Compute), "--device-as-default-execution-space", "--std=c++17"}
	if compiler.Version < 11000 {
		options[2] = "--std=c++14"
	}
	if c.Form == OfPixel {
		options = append(options, "--fmad=false") // rounds as the CPU does
	}
	for _, dir := range compiler.Headers() {
		options = append(options, "--include-path="+dir)
	}
	unit := c.unit("on_gpu.h", formats)
	made, err := buildcache.Get(append([]string{compiler.Path, strconv.Itoa(compiler.Version), unit}, options...), func() ([]byte, error) {
		ptx, cubin, err := compiler.Compile(unit, options)
		return slices.Concat(ptx, []byte{0}, cubin), err
	})
	if err != nil {
		return nil, c.explain("NVRTC", err.Error())
	}
	module, cubin, _ := bytes.Cut(made, []byte{0})
	name, _, err := c.findEntry(string(module))
	if len(cubin) > 0 {
		module = cubin
	}
	return &frame.Kernel{Name: name, PTX: module}, err
}

// Try has the driver load a kernel from [Code.ForGPU], and says whether a block may have so many threads.
func (c *Code) Try(k *frame.Kernel, threads int) (fits bool, err error) {
	module, err := cuda.LoadModule(k.PTX)
	if err != nil {
		return false, c.explain("the driver", err.Error())
	}
	var blocks int
	function, err := module.Function(k.Name)
	if err == nil {
		blocks, err = function.Resident(threads)
	}
	return blocks > 0, errors.Join(err, module.Close())
}

var (
	ptxEntry   = regexp.MustCompile(`\.entry\s+([\w$]+)\s*(?:\(([^)]*)\))?`)
	mangled    = regexp.MustCompile(`^_ZL?(\d+)(.*)`)
	oneStruct  = regexp.MustCompile(`^\s*\.param\s+\.align\s+8\s+\.b8\s+[\w$]+\[(\d+)\]\s*$`)
	framesOnly = "%s must have one parameter, a Frames of eglpipe.h by value: __global__ void %[1]s(const Frames f)"
)

// findEntry returns the name in PTX of the function to launch, and how many inputs it takes.
func (c *Code) findEntry(ptx string) (symbol string, inputs int, err error) {
	entries := ptxEntry.FindAllStringSubmatch(ptx, -1)
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = plainName(e[1])
	}
	i := slices.Index(names, c.entry)
	switch {
	case len(names) == 0:
		return "", 0, c.blame(0, "it has no __global__ function to launch")
	case c.entry == "" && len(names) == 1:
		i = 0
	case c.entry == "":
		return "", 0, c.blame(0, "it has several kernels; name one as entry: "+strings.Join(names, ", "))
	case i < 0:
		return "", 0, pipeline.KeyErrorf("entry", "there is no kernel %s; choose from: %s", settings.Quote(c.entry), strings.Join(names, ", "))
	}
	if m := oneStruct.FindStringSubmatch(entries[i][2]); m != nil {
		for inputs := 1; inputs <= MaxInputs; inputs++ {
			if m[1] == strconv.Itoa(framesBytes(inputs)) {
				return entries[i][1], inputs, nil
			}
		}
	}
	line := c.lineOf(regexp.MustCompile(`(void|\.entry)\s+(` + regexp.QuoteMeta(names[i]) + `|` + regexp.QuoteMeta(entries[i][1]) + `)\b`))
	return "", 0, c.blame(line, fmt.Sprintf(framesOnly, names[i]))
}

// plainName undoes what C++ does to the name of a function that is not extern "C".
func plainName(symbol string) string {
	if m := mangled.FindStringSubmatch(symbol); m != nil {
		if length, err := strconv.Atoi(m[1]); err == nil && length <= len(m[2]) {
			return m[2][:length]
		}
	}
	return symbol
}
