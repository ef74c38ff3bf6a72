package pipeline_test

import (
	"context"
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

func ExamplePusher_Lend() {
	ctx, g := context.Background(), pipeline.New()
	g.Add("print", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		fmt.Printf("%v %d\n", f.Time, f.Row(0, 0))
		return nil
	}), g.Add("mine", pipeline.Inlet{FPS: 10}))
	run := g.Start(ctx, pipeline.Options{})
	in, err := run.Pusher("mine")
	if err != nil {
		fmt.Println(err)
		return
	}

	pixels, idle := []byte{0, 0}, make(chan struct{}, 1)
	loan := pipeline.Loan{Format: frame.Format{Pixel: frame.Gray8, Size: image.Pt(2, 1)}, Done: func() { idle <- struct{}{} }}
	loan.Planes[0].Data = pixels
	for range 2 {
		pixels[0]++
		if err := in.Lend(ctx, loan, pipeline.Stamp{}); err != nil {
			fmt.Println(err)
		}
		<-idle
	}
	in.Close()
	fmt.Println(run.Wait())
	// Output:
	// 0s [1 0]
	// 100ms [2 0]
	// <nil>
}
