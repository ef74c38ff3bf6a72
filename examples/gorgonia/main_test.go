//go:build gorgonia

package main

import (
	"context"
	"fmt"
	"image"
	"slices"
	"testing"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/gorgonia"
)

func TestEveryPixelIsInverted(t *testing.T) {
	dir := t.TempDir()
	if err := run(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	for n := range 8 {
		before, after := testkit.ReadPNG(t, fmt.Sprintf("%s/before-%d.png", dir, n)), testkit.ReadPNG(t, fmt.Sprintf("%s/after-%d.png", dir, n))
		for i, v := range before.Pix {
			if i%4 != 3 && after.Pix[i] != 255-v {
				t.Fatalf("frame %d: byte %d was %d and is %d", n, i, v, after.Pix[i])
			}
		}
	}
}

func TestASinkGetsThePrimaryContextAndTheFrameInEveryMemory(t *testing.T) {
	picture := rig.Noise(frame.Format{Pixel: frame.Gray8, Size: image.Pt(33, 1)}, 1)
	for _, m := range rig.Memories {
		got := make([]byte, 33)
		g := pipeline.New()
		g.Add("read", gorgonia.Stage{Sink: true, Func: func(_ context.Context, c *gorgonia.Call) error {
			if primary, err := cu.Device(0).RetainPrimaryCtx(); err != nil || primary != c.Context {
				return fmt.Errorf("the context is %v, and the primary one %v: %w", c.Context, primary, err)
			}
			if err := c.Stream.Synchronize(); err != nil {
				return err
			}
			return cu.MemcpyDtoH(unsafe.Pointer(&got[0]), c.In.Ptr(0), int64(len(got)))
		}}, g.Add("cam", rig.Source{Pictures: []rig.Picture{picture}}).In(m))
		if rig.Run(t, g); !slices.Equal(got, picture.Planes[0]) {
			t.Errorf("in %s memory it read %v", m, got)
		}
	}
}
