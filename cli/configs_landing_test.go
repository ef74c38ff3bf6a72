package cli

import (
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/tagscene"
)

func TestTheLandingConfigSendsNoTargetWithoutATag(t *testing.T) {
	tagscene.Need(t)
	w := newWorkspace(t)
	calibration, err := os.ReadFile(filepath.Join(testkit.Root(w), "configs", "calibration", "landing.yaml"))
	w.must(err)
	w.write("configs/calibration/landing.yaml", string(calibration))
	autopilot, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	w.must(err)
	defer func() { _ = autopilot.Close() }()
	w.runConfig("landing.yaml", nil, "--frames", "15", "--set", "cam.device=/dev/video-absent-cam", "--set", "autopilot.to=udp://"+autopilot.LocalAddr().String())

	// A byte from here marks the end of what the run has sent.
	_, err = autopilot.WriteTo([]byte{0}, autopilot.LocalAddr())
	w.must(err)
	w.must(autopilot.SetReadDeadline(time.Now().Add(time.Minute)))
	ids, packet := map[byte]int{}, make([]byte, 300)
	for {
		n, err := autopilot.Read(packet)
		if w.must(err); n == 1 {
			break
		}
		ids[packet[7]]++
	}
	if len(ids) != 1 || ids[0] == 0 {
		t.Errorf("the messages by id are %v; want only heartbeats", ids)
	}
}
