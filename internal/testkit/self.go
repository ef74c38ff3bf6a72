package testkit

import (
	"context"
	"os"
	"os/exec"
	"testing"
)

// emulator runs this binary under scripts/test-arm64, and is otherwise empty.
var emulator = os.Getenv("EGLPIPE_EMULATOR")

// Self returns a command that starts this test binary again, also under an emulator.
func Self(ctx context.Context, args ...string) *exec.Cmd {
	self, err := os.Executable()
	if emulator != "" {
		self, args = emulator, append([]string{self}, args...)
	}
	cmd := exec.CommandContext(ctx, self, args...)
	if err != nil {
		cmd.Err = err
	}
	return cmd
}

// NeedNative skips a test that cannot work under an emulator, such as one in which the product
// starts itself, or that loads what the machine's compiler has built.
func NeedNative(t testing.TB) {
	t.Helper()
	if emulator != "" {
		Skip(t, "native", "this binary runs under "+emulator)
	}
}
