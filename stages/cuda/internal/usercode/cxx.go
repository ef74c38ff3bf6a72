package usercode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/buildcache"
)

const compileTime = 2 * time.Minute

// Without contraction, each operation rounds as it does on a GPU.
var cxxOptions = []string{
	"-std=c++17", "-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing", "-fno-exceptions",
	"-fstack-clash-protection", "-Werror=return-type", "-Wno-narrowing", "-fvisibility=hidden", "-fPIC", "-shared", "-Wl,-z,defs", "-x", "c++", "-",
}

// ForCPU compiles a function of a pixel for [Open]. The formats are the output's, and then each input's.
func (c *Code) ForCPU(formats []frame.Pixel) ([]byte, error) {
	command, version, err := findCXX()
	if err != nil {
		return nil, err
	}
	command = append(command, cxxOptions...)
	unit := c.unit("on_cpu.h", formats)
	return buildcache.Get(append([]string{runtime.GOARCH, version, unit}, command...), func() (_ []byte, err error) {
		dir, err := os.MkdirTemp("", "eglpipe-kernel-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(dir) }() // the result counts for more
		ctx, cancel := context.WithTimeout(context.Background(), compileTime)
		defer cancel()
		object := filepath.Join(dir, "kernel.so")
		cmd := exec.CommandContext(ctx, command[0], slices.Concat(command[1:], []string{"-o", object})...)
		cmd.Stdin, cmd.Env, cmd.WaitDelay = strings.NewReader(unit), append(os.Environ(), "LC_ALL=C"), time.Second
		if log, err := cmd.CombinedOutput(); err != nil {
			return nil, c.explain(command[0], fmt.Sprintf("%s\n%v", log, cmp.Or(ctx.Err(), err)))
		}
		return os.ReadFile(object)
	})
}

func findCXX() (command []string, version string, err error) {
	names := []string{"c++", "g++", "clang++"}
	missing := errors.New("on the CPU backend a kernel needs a C++ compiler; install g++ or clang, or set CXX to one")
	if chosen := strings.TrimSpace(os.Getenv("CXX")); chosen != "" {
		names, missing = []string{chosen}, fmt.Errorf("CXX is %q, which does not run; set it to a C++ compiler, which a kernel needs on the CPU backend", chosen)
	}
	for _, name := range names {
		command = strings.Fields(name)
		if version, err := exec.Command(command[0], slices.Concat(command[1:], []string{"--version"})...).Output(); err == nil {
			return command, string(version), nil
		}
	}
	return nil, "", missing
}
