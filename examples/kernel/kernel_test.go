// The YAML files here show both forms of the kernel stage, and run as they are with pipectl.
package main

import (
	"embed"
	"image"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/output"
)

//go:embed *.yaml *.cu
var files embed.FS

// check runs a file, and holds each sample of its last frame against want, which reads the input.
func check(t *testing.T, name string, b pipeline.Backend, size image.Point, want func(in func(x, y int) float64, x, y int) float64) {
	testkit.NeedNative(t)
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	g, err := pipeline.Load(filepath.Join(dir, name), []pipeline.Stage{capture.Test{}, cuda.Kernel{}, output.Images{}})
	if err != nil {
		t.Fatal(err)
	}
	g.Backend = b
	rig.Run(t, g)
	before, after := testkit.ReadPNG(t, dir+"/out/before-1.png"), testkit.ReadPNG(t, dir+"/out/after-1.png")
	if after.Rect.Max != size {
		t.Fatalf("the output is %v", after.Rect.Max)
	}
	for i, got := range after.Pix {
		x, y, channel := i/4%size.X, i/4/size.X, i%4
		in := func(x, y int) float64 {
			return float64(before.Pix[before.PixOffset(min(max(x, 0), before.Rect.Dx()-1), min(max(y, 0), before.Rect.Dy()-1))+channel])
		}
		if want := min(max(want(in, x, y), 0), 255); channel != 3 && math.Abs(float64(got)-want) > 0.5 {
			t.Fatalf("channel %d of (%d, %d) is %d, not %v", channel, x, y, got, want)
		}
	}
}

func TestOutline(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		check(t, "outline.yaml", b, image.Pt(642, 362), func(in func(x, y int) float64, x, y int) float64 {
			return 2 * math.Abs(in(x, y)-(in(x-1, y)+in(x+1, y)+in(x, y-1)+in(x, y+1))/4)
		})
	})
}

func TestTranspose(t *testing.T) {
	rig.NeedGPU(t)
	check(t, "transpose.yaml", pipeline.CUDA, image.Pt(362, 642), func(in func(x, y int) float64, x, y int) float64 { return in(y, x) })
}
