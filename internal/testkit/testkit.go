// Package testkit holds what the tests of several packages share. Only tests import it.
package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Skip skips a test that lacks something: "gpu", "shared", "tool", "window", "camera" or "native".
// EGLPIPE_NO_SKIP turns that into a failure. It is 1 for everything, or a list of kinds.
func Skip(t testing.TB, kind, reason string) {
	t.Helper()
	required := strings.Split(os.Getenv("EGLPIPE_NO_SKIP"), ",")
	if slices.Contains(required, "1") || slices.Contains(required, kind) {
		t.Fatalf("EGLPIPE_NO_SKIP forbids this skip (%s): %s", kind, reason)
	}
	t.Skipf("needs %s: %s", kind, reason)
}

// Shared returns the path of a public test file, such as "video/car-detection.mp4".
// They are in EGLPIPE_DATA, or else in shared/data beside the checkout.
func Shared(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("EGLPIPE_DATA")
	if dir == "" {
		dir = filepath.Join(Root(t), "..", "shared", "data")
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		Skip(t, "shared", err.Error())
	}
	return path
}

// Root returns the top folder of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the tests must run inside the checkout")
	return ""
}

// Tool runs a program that scripts/test installs, and returns its standard output.
func Tool(t testing.TB, name string, args ...string) []byte {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		Skip(t, "tool", err.Error())
	}
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, &complaints)
	}
	return out
}
