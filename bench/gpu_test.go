package main

import (
	"os/exec"
	"testing"

	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
)

func TestNPPGivesOurTensor(t *testing.T) {
	rig.NeedGPU(t)
	if _, err := exec.LookPath("nvcc"); err != nil {
		testkit.Skip(t, "tool", err.Error())
	}
	d, err := device.Open(true)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := compareGPU(d, t.TempDir())
	if err != nil || len(rows) != 8 {
		t.Errorf("%d rows, want two peers for each of four jobs: %v", len(rows), err)
	}
	for _, r := range rows {
		t.Logf("%+v", r)
		if r.Difference > tolerance {
			t.Errorf("%s: %s is %g levels from us", r.Job, r.Peer, r.Difference)
		}
	}
	if err := d.Close(); err != nil {
		t.Error(err)
	}
}
