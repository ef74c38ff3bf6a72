package main

import (
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tegra"
	"github.com/eglpipe/eglpipe/pipeline"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "run" {
		main()
	}
	gainKernel.CPU = gainOnStandIn
	m.Run()
}

// gainOnStandIn is gain.cu for the stand-in, which runs no PTX.
func gainOnStandIn(args []byte, first, end int) {
	a := (*struct {
		from, to                          unsafe.Pointer
		fromPitch, toPitch, width, height int32
		factor                            float32
	})(unsafe.Pointer(&args[0]))
	for y := first; y < end; y++ {
		to := unsafe.Slice((*byte)(unsafe.Add(a.to, y*int(a.toPitch))), a.width)
		for x, level := range unsafe.Slice((*byte)(unsafe.Add(a.from, y*int(a.fromPitch))), a.width) {
			to[x] = byte(min(float32(level)*a.factor, 255))
		}
	}
}

func TestTheFileRuns(t *testing.T) {
	for factor, want := range map[string]int{"1.5": 5, "0.5": 0} {
		dir := t.TempDir()
		out, err := testkit.Self(t.Context(), "run", "pipeline.yaml", "--set", "bright.factor="+factor, "--set", "save.path="+dir+"/%d.png").CombinedOutput()
		files, _ := filepath.Glob(dir + "/*.png")
		if err != nil || len(files) != want || strings.Contains(string(out), "5 skipped by its when") != (want == 0) {
			t.Errorf("a factor of %s saves %d files: %v\n%s", factor, len(files), err, out)
		}
	}
}

func TestGainThenGlare(t *testing.T) {
	dim := rig.NewPicture(frame.Format{Pixel: frame.RGB, Size: image.Pt(67, 9)})
	for i := range dim.Planes[0] {
		if x, y := i/3%67, i/3/67; y >= 2 {
			dim.Planes[0][i] = byte(2 * x)
		}
	}
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for _, memory := range rig.Memories {
			var got []rig.Picture
			g := &pipeline.Graph{Backend: b}
			bright := g.Add("bright", Gain{Factor: 2.5}, g.Add("cam", rig.Source{Pictures: []rig.Picture{dim}, Frames: 4}).In(memory))
			g.Add("end", rig.Collect(&got), g.Add("spot", Glare{Level: 200}, bright))
			rig.Run(t, g)
			last := got[3]
			for i, level := range last.Planes[0] {
				if want := min(5*(i%67), 255) * min(i/67/2, 1); int(level) != want {
					t.Fatalf("from %s memory, pixel %d is %d, want %d", memory, i, level, want)
				}
			}
			want := []frame.Detection{{Stage: "spot", Label: "glare", Score: 1, Box: frame.Box{39.5, 1.5, 66.5, 8.5}}}
			if !slices.Equal(last.Results.Detections, want) {
				t.Errorf("from %s memory, it found %v", memory, last.Results)
			}
		}
	})
}

func TestGainKeepsTegrasRules(t *testing.T) {
	tegra.Rerun(t, func(tegra.Board) string { return "^TestGainThenGlare$/cuda" })
}
