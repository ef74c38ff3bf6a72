package stages_test

import (
	"context"
	"fmt"
	"image"
	"image/color"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

func Example() {
	g := pipeline.New()
	cam := g.Add("cam", capture.Test{Size: image.Pt(1920, 1080), Frames: 3, Live: new(false)})
	small := g.Add("small", cuda.Resize{Size: image.Pt(640, 360)}, cam.In(pipeline.ZeroCopy))
	g.Add("mine", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		fmt.Println(f.Source, f.Seq, f.Format.Size, len(f.Row(0, 0)))
		return nil
	}), small)
	if err := g.Run(context.Background()); err != nil {
		fmt.Println(err)
	}
	// Output:
	// cam 0 (640,360) 640
	// cam 1 (640,360) 640
	// cam 2 (640,360) 640
}

// A program pushes an image in, and takes a smaller one out.
func Example_push() {
	ctx, g := context.Background(), pipeline.New()
	small := g.Add("small", cuda.Resize{Size: image.Pt(32, 24)}, g.Add("mine", pipeline.Inlet{}))
	g.Add("look", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		img, err := f.Image()
		if err == nil {
			fmt.Println(img.Bounds(), img.At(0, 0))
		}
		return err
	}), small)
	run := g.Start(ctx, pipeline.Options{})
	in, err := run.Pusher("mine")
	if err != nil {
		fmt.Println(err)
		return
	}
	orange := image.NewPaletted(image.Rect(0, 0, 64, 48), color.Palette{color.RGBA{255, 128, 0, 255}})
	if err := in.Push(ctx, orange, pipeline.Stamp{}); err != nil {
		fmt.Println(err)
	}
	in.Close()
	fmt.Println(run.Wait())
	// Output:
	// (0,0)-(32,24) {255 128 0 255}
	// <nil>
}

// A program reads one stage of a graph from a file.
func Example_loaded() {
	g, err := pipeline.Load("../examples/embed/pipeline.yaml", stages.All())
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(g.Stage("small").(cuda.Resize).Size)
	g.Add("mine", cuda.Sink(func(_ context.Context, f *frame.Frame, _ frame.Stream) error {
		fmt.Println(f.Source, f.Format.Size) // on a GPU, f.Planes[0].Ptr is a device pointer
		return nil
	}), pipeline.Edge{Stage: "small"})
	fmt.Println(g.Start(context.Background(), pipeline.Options{Frames: 1}).Wait())
	// Output:
	// (160,120)
	// cam (160,120)
	// <nil>
}
