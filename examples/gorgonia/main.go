//go:build gorgonia

// This program launches a kernel through gorgonia.org/cu as one stage of a graph, and writes the
// frames before and after it into out/. It needs a GPU and the headers of CUDA 12:
//
//	go run -tags gorgonia ./examples/gorgonia
package main

import (
	"context"
	_ "embed"
	"image"
	"log"
	"path/filepath"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/gorgonia"
	"github.com/eglpipe/eglpipe/stages/output"
)

//go:embed invert.ptx
var ptx string

func main() {
	if err := run(context.Background(), "out"); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string) error {
	g := pipeline.New()
	cam := g.Add("cam", capture.Test{Size: image.Pt(642, 360), Format: frame.RGB, Frames: 8, Live: new(false)})
	inverted := g.Add("invert", gorgonia.Stage{Input: frame.RGBA, Func: new(inverter).invert}, cam)
	g.Add("before", output.Images{Path: filepath.Join(dir, "before-%d.png")}, cam)
	g.Add("after", output.Images{Path: filepath.Join(dir, "after-%d.png")}, inverted)
	return g.Run(ctx)
}

type inverter struct{ kernel cu.Function }

func (v *inverter) invert(_ context.Context, c *gorgonia.Call) error {
	if v.kernel == (cu.Function{}) { // a module needs the context, so it is loaded here
		module, err := cu.LoadData(ptx)
		if err != nil {
			return err
		}
		if v.kernel, err = module.Function("invert"); err != nil {
			return err
		}
	}
	in, inPitch, out, outPitch, size := c.In.Ptr(0), c.In.Pitch(0), c.Out.Ptr(0), c.Out.Pitch(0), c.In.Format.Size
	return v.kernel.Launch(size.Y, 1, 1, 256, 1, 1, 0, c.Stream, []unsafe.Pointer{
		unsafe.Pointer(&in), unsafe.Pointer(&inPitch), unsafe.Pointer(&out), unsafe.Pointer(&outPitch), unsafe.Pointer(&size.X),
	})
}
