package device_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/driver"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tegra"
)

func TestOnlyWorkUnderWayIsSuspected(t *testing.T) {
	rig.NeedGPU(t)
	must := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	d, err := device.Open(true)
	must(err)
	s, err := d.NewStream()
	must(err)
	a, errA := driver.WatchFor(d, "a")
	b, errB := driver.WatchFor(d, "b")
	must(errA, errB)
	expect := func(status cuda.Status, want ...string) {
		t.Helper()
		fence, err := s.Signal()
		must(err, fence.Wait(t.Context(), nil))
		if got, _ := d.(driver.Witness).Suspects(fmt.Errorf("waiting: %w", status)); !slices.Equal(got, want) {
			t.Errorf("after error %d the suspects are %q, not %q", int(status), got, want)
		}
	}
	const illegalAddress = 700
	expect(illegalAddress)
	must(b.Begin(t.Context(), s), a.Begin(t.Context(), s))
	expect(illegalAddress, "b", "a")
	expect(cuda.Timeout)
	must(b.End(t.Context(), s))
	expect(illegalAddress, "a")
	must(s.Close(), d.Close())
}

func TestWatchesKeepTegrasRules(t *testing.T) {
	tegra.Rerun(t, func(tegra.Board) string { return "^TestOnlyWorkUnderWayIsSuspected$" })
}
