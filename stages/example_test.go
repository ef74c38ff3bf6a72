package stages_test

import (
	"context"
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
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
