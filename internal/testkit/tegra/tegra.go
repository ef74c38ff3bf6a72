// Package tegra runs GPU tests without a GPU, in a child process whose CUDA driver is a
// stand-in that ends it when one of a Jetson's rules is broken. Only tests import it.
//
// A kernel needs nothing here: its launches run its own [frame.Kernel.CPU], with the device
// addresses among its arguments replaced. There are no CUDA arrays, and timers tell when
// the stand-in got round to the work.
package tegra

import (
	"embed"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

// These make a test binary that imports this package start on the stand-in.
const boardVariable, folderVariable = "EGLPIPE_STANDIN_BOARD", "EGLPIPE_STANDIN_FOLDER"

//go:embed driver standin.h
var sources embed.FS

// Driver is the folder of a built stand-in.
type Driver string

// Build compiles the stand-in for the length of a test. It skips a test that already runs on it.
func Build(t *testing.T) Driver {
	t.Helper()
	if _, inside := Current(); inside {
		t.Skip("this is the child process")
	}
	testkit.NeedNative(t)
	if _, err := os.Stat("/dev/nvidiactl"); err == nil {
		testkit.Skip(t, "tool", "the stand-in draws with Mesa, and here the system's EGL would load NVIDIA's driver")
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, sources); err != nil {
		t.Fatal(err)
	}
	system := strings.TrimSpace(string(testkit.Tool(t, "g++", "-print-file-name=libEGL.so.1")))
	cuda := filepath.Join(dir, "libcuda.so.1")
	testkit.Tool(t, "g++", "-std=c++17", "-Wall", "-Werror", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", `-DSYSTEM_EGL="`+system+`"`,
		filepath.Join(dir, "driver", "driver.cpp"), "-o", cuda, "-ldl")
	// This one is empty: a search of it goes on in the library that it needs.
	testkit.Tool(t, "g++", "-shared", "-Wl,-soname,libEGL.so.1,--no-as-needed", cuda, "-o", filepath.Join(dir, "libEGL.so.1"))
	return Driver(dir)
}

// Env is what to add to the environment of this test binary, for it to run on a board.
func (d Driver) Env(board string) []string {
	return []string{boardVariable + "=" + board, folderVariable + "=" + string(d), "EGLPIPE_NO_SKIP=gpu",
		"DISPLAY=", "WAYLAND_DISPLAY=", "GORACE=atexit_sleep_ms=0"}
}

// Run runs the tests of this binary that match a pattern on a board, and returns what they print.
func (d Driver) Run(t *testing.T, board, pattern string) (string, error) {
	cmd := testkit.Self(t.Context(), "-test.v", "-test.timeout=5m", "-test.run="+pattern)
	cmd.Env = append(os.Environ(), d.Env(board)...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// Rerun has a subtest for each board, in which the tests that match its pattern must pass.
func Rerun(t *testing.T, pattern func(Board) string) {
	d := Build(t)
	for _, b := range Boards {
		t.Run(b.Name, func(t *testing.T) {
			t.Parallel()
			out, err := d.Run(t, b.Name, pattern(b))
			if err != nil || !strings.Contains(out, "--- PASS") || strings.Contains(out, "no tests to run") {
				t.Errorf("%v\n%s", err, withoutPasses(out))
			}
		})
	}
}

func withoutPasses(out string) string {
	var kept strings.Builder
	for line := range strings.Lines(out) {
		if !strings.HasPrefix(line, "=== ") && !strings.Contains(line, "--- PASS") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
