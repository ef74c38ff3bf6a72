package display_test

import (
	"fmt"
	"image"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/display"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// expectShown compares a snapshot with an RGBA or BGR picture, exactly.
func expectShown(t *testing.T, path string, want rig.Picture) {
	t.Helper()
	got := testkit.ReadPNG(t, path)
	if got.Rect.Size() != want.Format.Size {
		t.Fatalf("the snapshot is %v, want %v", got.Rect.Size(), want.Format.Size)
	}
	for i := range len(got.Pix) / 4 {
		var rgb [3]byte
		if want.Format.Pixel == frame.BGR {
			rgb = [3]byte{want.Planes[0][3*i+2], want.Planes[0][3*i+1], want.Planes[0][3*i]}
		} else {
			rgb = [3]byte(want.Planes[0][4*i:])
		}
		if [3]byte(got.Pix[4*i:]) != rgb || got.Pix[4*i+3] != 255 {
			t.Fatalf("pixel %d,%d is %v, want %v", i%got.Rect.Dx(), i/got.Rect.Dx(), got.Pix[4*i:][:4], rgb)
		}
	}
}

func noise(pixel frame.Pixel, size image.Point, count int) []rig.Picture {
	var pictures []rig.Picture
	for i := range count {
		pictures = append(pictures, rig.Noise(frame.Format{Pixel: pixel, Size: size}, byte(i)))
	}
	return pictures
}

// An RGBA source reaches the display as it is; a BGR source goes through a kernel first.
func TestEveryMemoryAndHandOverShowsTheLastFrame(t *testing.T) {
	rig.Backends(t, func(t *testing.T, backend pipeline.Backend) {
		for _, pixel := range []frame.Pixel{frame.RGBA, frame.BGR} {
			for _, via := range []frame.Via{frame.AutoVia, frame.Direct, frame.EGLStream, frame.EGLImage} {
				for _, memory := range rig.Memories {
					t.Run(fmt.Sprintf("%s/%s/%s", pixel, via, memory), func(t *testing.T) {
						pictures, path := noise(pixel, image.Pt(322, 241), 11), filepath.Join(t.TempDir(), "new", "last.png")
						g := &pipeline.Graph{Backend: backend}
						g.Add("cam", rig.Source{Pictures: pictures, Pad: 3})
						g.Add("screen", display.Display{Window: display.Never, Snapshot: path}, pipeline.Edge{Stage: "cam", Memory: memory, Via: via})
						edge := rig.Run(t, g).Edges[0]
						expectShown(t, path, pictures[10])
						if edge.Frames != 11 || edge.Copied != uint64(11*edge.Copies) {
							t.Errorf("%d frames and %d copies, with %d planned for each", edge.Frames, edge.Copied, edge.Copies)
						}
						want := via
						switch {
						case via == frame.AutoVia || via == frame.Direct:
							return
						case via == frame.EGLStream && backend == pipeline.CPU:
							want = frame.GLUpload
						}
						if edge.Via != want {
							t.Errorf("it went by %s, want %s (%s)", edge.Via, want, edge.Note)
						}
					})
				}
			}
		}
	})
}

// Small frames stay in GL's texture cache until their buffer comes round again, and a copy
// by the GPU, unlike a kernel, does not empty that cache.
func TestAReusedBufferShowsItsNewPixels(t *testing.T) {
	rig.Backends(t, func(t *testing.T, backend pipeline.Backend) {
		for _, via := range []frame.Via{frame.Direct, frame.EGLStream, frame.EGLImage} {
			for count := 7; count < 17; count++ {
				pictures, path := noise(frame.RGBA, image.Pt(64, 48), count), filepath.Join(t.TempDir(), "last.png")
				g := &pipeline.Graph{Backend: backend}
				g.Add("cam", rig.Source{Pictures: pictures})
				g.Add("screen", display.Display{Window: display.Never, Snapshot: path}, pipeline.Edge{Stage: "cam", Memory: pipeline.DeviceMemory, Via: via})
				rig.Run(t, g)
				expectShown(t, path, pictures[count-1])
			}
		}
	})
}

func TestAGPUFrameReachesGLWithoutHostMemory(t *testing.T) {
	rig.NeedGPU(t)
	for via, want := range map[frame.Via]struct {
		via    frame.Via
		copies int
	}{
		frame.AutoVia:   {frame.EGLImage, 0},
		frame.EGLStream: {frame.EGLStream, 0},
		frame.Direct:    {frame.GLInterop, 1},
	} {
		g := &pipeline.Graph{Backend: pipeline.CUDA, Strict: true}
		g.Add("rgba", cuda.Convert{Format: frame.RGBA}, g.Add("cam", rig.Source{Pictures: noise(frame.BGR, image.Pt(64, 48), 3)}))
		g.Add("screen", display.Display{Window: display.Never}, pipeline.Edge{Stage: "rgba", Via: via})
		if e := rig.Run(t, g).Edges[1]; e.Via != want.via || e.Memory != pipeline.DeviceMemory || e.Copied != uint64(3*want.copies) {
			t.Errorf("asked for %s: %+v", via, e)
		}
	}
}

func TestANewSizeRebuildsTheHandOver(t *testing.T) {
	rig.Backends(t, func(t *testing.T, backend pipeline.Backend) {
		for _, via := range []frame.Via{frame.Direct, frame.EGLStream, frame.EGLImage} {
			pictures := append(noise(frame.BGR, image.Pt(64, 48), 3), noise(frame.BGR, image.Pt(101, 33), 4)...)
			path := filepath.Join(t.TempDir(), "last.png")
			g := &pipeline.Graph{Backend: backend}
			g.Add("cam", rig.Source{Pictures: pictures})
			g.Add("screen", display.Display{Window: display.Never, Snapshot: path}, pipeline.Edge{Stage: "cam", Via: via})
			if got := rig.Run(t, g).Stages["screen"].Frames; got != 7 {
				t.Errorf("%s: %d frames", via, got)
			}
			expectShown(t, path, pictures[6])
		}
	})
}

func TestWhatCannotBeShownIsRefused(t *testing.T) {
	blocker := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(blocker, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, server, want string
		screen             display.Display
		tensor             bool
	}{
		{name: "no server", screen: display.Display{Window: display.Always}, want: "DISPLAY is not set"},
		{name: "not a server", server: "nonsense", screen: display.Display{Window: display.Always}, want: "DISPLAY=nonsense does not answer"},
		{name: "tensor", tensor: true, want: "cannot show a tensor"},
		{name: "not a PNG", screen: display.Display{Snapshot: "last.jpg"}, want: "must end in .png"},
		{name: "unwritable", screen: display.Display{Snapshot: filepath.Join(blocker, "last.png")}, want: "not a directory"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("DISPLAY", c.server)
			g := &pipeline.Graph{Backend: pipeline.CPU}
			last := g.Add("cam", rig.Source{Pictures: noise(frame.RGBA, image.Pt(8, 8), 1)})
			if c.tensor {
				last = g.Add("net", cuda.Tensor{Size: image.Pt(8, 8)}, last)
			}
			g.Add("screen", c.screen, last)
			if err := g.Run(t.Context()); err == nil || !strings.HasPrefix(err.Error(), "screen: ") || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
