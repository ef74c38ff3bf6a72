package cli

import (
	"image"
	"path/filepath"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

// The lens has pincushion distortion, so that undistorting it leaves black corners.
func TestTheMainJobShowsAFile(t *testing.T) {
	w := newWorkspace(t)
	testkit.Tool(t, "ffmpeg", "-v", "error", "-filter_complex", "color=0x3080c0:160x240[left];color=0xc06020:160x240[right];[left][right]hstack",
		"-frames:v", "10", "-c:v", "libx264", "-pix_fmt", "yuv420p", filepath.Join(w.dir, "clip.mp4"))
	w.write("lens.yaml", `
image_width: 320
image_height: 240
camera_matrix: {rows: 3, cols: 3, data: [250, 0, 159.5, 0, 250, 119.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0.3, 0, 0, 0, 0]}
`)
	w.write("job.yaml", `
stages:
  cam: {type: file, path: clip.mp4}
  rect: {type: undistort, from: cam, calibration: lens.yaml}
  small: {type: resize, from: rect, size: 160x120}
  screen: {type: display, from: small, window: never, snapshot: last.png}
`)
	w.pipectl(0, "run", "job.yaml", "--stats", "stats.json")
	var stats struct {
		Stages map[string]struct{ Frames int }
	}
	if w.decode(w.read("stats.json"), &stats); stats.Stages["screen"].Frames != 10 {
		t.Errorf("not all of 10 frames arrived: %+v", stats)
	}
	shown := testkit.ReadPNG(t, filepath.Join(w.dir, "last.png"))
	for at, want := range map[image.Point][3]int{{40, 60}: {0x30, 0x80, 0xc0}, {120, 60}: {0xc0, 0x60, 0x20}, {1, 1}: {}} {
		for i, level := range shown.Pix[shown.PixOffset(at.X, at.Y):][:3] {
			if off := int(level) - want[i]; max(off, -off) > 3 {
				t.Errorf("%v is %v, want %v", at, shown.RGBAAt(at.X, at.Y), want)
			}
		}
	}
}
