package cli

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/png"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"
)

// At half the calibration's size the focal length is 210 pixels, so a disparity of 6 is 2.1 m.
func TestTheObstaclesConfigSendsAWallsDistance(t *testing.T) {
	w := newWorkspace(t)
	pair, random := image.NewGray(image.Rect(0, 0, 640, 240)), rand.New(rand.NewPCG(1, 2))
	for i := range pair.Pix {
		if pair.Pix[i] = byte(random.Uint32()); i%640 >= 320 && i%640 < 634 {
			pair.Pix[i] = pair.Pix[i-320+6]
		}
	}
	var picture bytes.Buffer
	w.must(png.Encode(&picture, pair))
	w.write("configs/pair.png", picture.String())
	w.write("configs/calibration/stereo.yaml", w.page("../configs/calibration/stereo.yaml"))
	w.write("configs/obstacles.yaml", strings.NewReplacer("type: camera", "type: file", "size: 1280x480", "path: pair.png").Replace(w.page("../configs/obstacles.yaml")))
	autopilot, err := net.ListenPacket("udp", "127.0.0.1:0")
	w.must(err)
	defer func() { w.must(autopilot.Close()) }()
	w.pipectl(0, "run", "configs/obstacles.yaml", "--frames", "5", "--set", "cam.loop=true", "--set", "cam.realtime=true",
		"--set", "autopilot.to=udp://"+autopilot.LocalAddr().String(), "--set", "autopilot.max_age=1m")

	const header, obstacleDistance = 10, 330
	packet := make([]byte, 1500)
	w.must(autopilot.SetReadDeadline(time.Now().Add(10 * time.Second)))
	for binary.LittleEndian.Uint16(packet[7:]) != obstacleDistance {
		_, _, err = autopilot.ReadFrom(packet)
		w.must(err)
	}
	centimetres := func(sector int) uint16 { return binary.LittleEndian.Uint16(packet[header+8+2*sector:]) }
	if ahead, behind := centimetres(0), centimetres(36); ahead < 210 || ahead > 225 || behind != 65535 {
		t.Errorf("ahead is %d cm, want 220 with the mount, and behind is %d, want unknown", ahead, behind)
	}
	if black := w.share("out/depth.png", image.Rect(8, 0, 320, 240), func(r, g, b uint32) bool { return r+g+b == 0 }); black > 0.02 {
		t.Errorf("%.3f of the depths are unknown", black)
	}
}
