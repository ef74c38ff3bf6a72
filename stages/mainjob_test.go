package stages_test

import (
	"fmt"
	"image"
	"os"
	"path/filepath"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages"
)

const mainJob = `
stages:
  cam: {type: file, path: %q}
  rect: {type: undistort, from: cam, calibration: lens.yaml}
  small: {type: resize, from: rect, size: 640x360}
  screen: {type: display, from: small, window: never, snapshot: last.png}
`

const barrelLens = `
image_width: 768
image_height: 432
camera_matrix: {rows: 3, cols: 3, data: [600, 0, 383.5, 0, 600, 215.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.28, 0, 0, 0, 0]}
`

func runMainJob(t *testing.T, set ...string) (pipeline.Stats, *image.RGBA) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"job.yaml": fmt.Sprintf(mainJob, testkit.Shared(t, "video/car-detection.mp4")), "lens.yaml": barrelLens} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	g, err := pipeline.Load(filepath.Join(dir, "job.yaml"), stages.All(), set...)
	if err != nil {
		t.Fatal(err)
	}
	stats := rig.Run(t, g)
	if got := stats.Stages["screen"].Frames; got != 377 {
		t.Errorf("%d of 377 frames arrived", got)
	}
	for _, e := range stats.Edges {
		if e.Copied != uint64(e.Copies)*377 {
			t.Errorf("%s -> %s made %d copies, with %d planned for each frame", e.From, e.To, e.Copied, e.Copies)
		}
	}
	shown := testkit.ReadPNG(t, filepath.Join(dir, "last.png"))
	if shown.Rect.Size() != image.Pt(640, 360) {
		t.Fatalf("the snapshot is %v", shown.Rect.Size())
	}
	return stats, shown
}

func TestMainJobShowsOnePictureByEveryPath(t *testing.T) {
	_, want := runMainJob(t, "backend=cpu")
	for _, c := range []struct {
		backend pipeline.Backend
		set     string
		edge    int
		memory  frame.Memory
		via     frame.Via
	}{
		{pipeline.CPU, "screen.from.via=eglimage", 2, frame.DeviceMemory, frame.EGLImage},
		{pipeline.CUDA, "rect.from.memory=zero-copy", 0, frame.ZeroCopy, frame.Direct},
		{pipeline.CUDA, "rect.from.memory=managed", 0, frame.Managed, frame.Direct},
		{pipeline.CUDA, "rect.from.memory=device", 0, frame.DeviceMemory, frame.Direct},
		{pipeline.CUDA, "rect.from.via=eglstream", 0, frame.DeviceMemory, frame.EGLStream},
		{pipeline.CUDA, "rect.from.via=eglimage", 0, frame.DeviceMemory, frame.EGLImage},
		{pipeline.CUDA, "screen.from.via=eglstream", 2, frame.DeviceMemory, frame.EGLStream},
		{pipeline.CUDA, "screen.from.via=eglimage", 2, frame.DeviceMemory, frame.EGLImage},
	} {
		t.Run(c.backend.String()+"/"+c.set, func(t *testing.T) {
			if c.backend == pipeline.CUDA {
				rig.NeedGPU(t)
			}
			stats, got := runMainJob(t, "backend="+c.backend.String(), "strict=true", c.set)
			if e := stats.Edges[c.edge]; e.Memory != c.memory || e.Via != c.via {
				t.Errorf("%s -> %s used %s memory by %s", e.From, e.To, e.Memory, e.Via)
			}
			worst := 0
			for i, level := range want.Pix {
				worst = max(worst, int(level)-int(got.Pix[i]), int(got.Pix[i])-int(level))
			}
			t.Logf("%d frames at %.0f a second, within %d levels of the CPU", stats.Stages["screen"].Frames, stats.Stages["screen"].FPS, worst)
			if worst > 2 {
				t.Error("that is more than 2")
			}
		})
	}
}
