package main

import (
	"os/exec"
	"testing"

	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/testkit"
)

func TestCPUPeersGiveOurPicture(t *testing.T) {
	for _, probe := range [][]string{{python(), "-c", "import cv2"}, {"gst-inspect-1.0", "--exists", "videoconvertscale"}} {
		if err := exec.CommandContext(t.Context(), probe[0], probe[1:]...).Run(); err != nil {
			testkit.Skip(t, "tool", probe[2]+": "+err.Error())
		}
	}
	dir := t.TempDir()
	contests, err := cpuContests(dir)
	if err != nil {
		t.Fatal(err)
	}
	d, err := device.Open(false)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range contests[:3] { // the rest repeat these at other sizes
		rows, err := c.run(d, dir, 1)
		if err != nil || len(rows) != len(c.rivals) {
			t.Errorf("%s gave %d rows: %v", c.name, len(rows), err)
		}
		for _, r := range rows {
			if r.Difference > tolerance+r.Bias {
				t.Errorf("%s: %s is %g levels from us", r.Job, r.Peer, r.Difference)
			}
		}
	}
	if err := d.Close(); err != nil {
		t.Error(err)
	}
}
