package cli

import (
	"encoding/binary"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

func TestTheFlowConfigSendsHowTheGroundMoves(t *testing.T) {
	w := newWorkspace(t)
	autopilot, err := net.ListenPacket("udp", "127.0.0.1:0")
	w.must(err)
	defer func() { w.must(autopilot.Close()) }()
	for _, name := range []string{"configs/flow.yaml", "configs/calibration/flow.yaml"} {
		text, err := os.ReadFile(filepath.Join(testkit.Root(w), name))
		w.must(err)
		w.write(name, string(text))
	}
	link := []string{"--set", "autopilot.to=udp://" + autopilot.LocalAddr().String(), "--set", "autopilot.max_age=1m"}
	// Flow from the test picture would be the first to be read below.
	_, log := w.pipectl(0, append([]string{"run", "configs/flow.yaml", "--frames", "6", "--set", "cam.device=/dev/video-absent"}, link...)...)
	w.expect(log, "are not sent, because a test picture stands in")

	// The view slides 6 pixels to the right in each frame, and the focal length is 600.
	w.write("ground.y4m", string(testkit.Tool(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "cellauto=s=180x120:rule=30:ratio=0.5:seed=1:r=10",
		"-vf", "trim=end_frame=1,scale=720:480,loop=-1:1,crop=640:480:6*n:0", "-frames:v", "4", "-pix_fmt", "yuv420p", "-f", "yuv4mpegpipe", "-")))
	w.write("configs/flow.yaml", strings.NewReplacer("type: camera", "type: file", "size: 640x480", "path: ../ground.y4m", "fallback: test", "").Replace(w.read("configs/flow.yaml")))
	w.pipectl(0, append([]string{"run", "configs/flow.yaml"}, link...)...)
	var last struct{ Flow struct{ Angle [2]float64 } }
	for line := range strings.Lines(w.read("out/flow.jsonl")) {
		w.decode(line, &last)
	}
	if a := last.Flow.Angle; math.Hypot(a[0]+0.01, a[1]) > 1e-4 {
		t.Errorf("the log has an angle of %v, want 0.01 to the left", a)
	}

	// Flying to the right is a negative rate about x. OPTICAL_FLOW is message 100, with the rates at 26.
	w.must(autopilot.SetReadDeadline(time.Now().Add(10 * time.Second)))
	for {
		packet := make([]byte, 300)
		_, _, err := autopilot.ReadFrom(packet)
		if w.must(err); packet[7] != 100 {
			continue
		}
		if rate := math.Float32frombits(binary.LittleEndian.Uint32(packet[10+26:])); math.Abs(float64(rate)+0.1) > 0.002 {
			t.Errorf("the autopilot gets %v rad/s, want -0.1", rate)
		}
		return
	}
}
