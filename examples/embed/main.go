// Embed pushes its own frames through a pipeline from a YAML file, and takes them out as images.
//
//	go run ./examples/embed examples/embed/pipeline.yaml
package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"os"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: embed FILE")
		os.Exit(2)
	}
	if err := run(context.Background(), os.Args[1], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, path string, out io.Writer) error {
	g, err := pipeline.Load(path, stages.All())
	if err != nil {
		return err
	}
	if err := g.Replace("cam", pipeline.Inlet{FPS: 25}); err != nil {
		return err
	}
	g.Add("mine", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		img, err := f.Image()
		if err == nil {
			_, err = fmt.Fprintln(out, f.Seq, f.Time, img.Bounds().Size(), img.At(80, 60))
		}
		return err
	}), pipeline.Edge{Stage: "small"})

	r := g.Start(ctx, pipeline.Options{})
	cam, err := r.Pusher("cam")
	if err == nil {
		err = fade(ctx, cam)
		cam.Close()
	} else {
		r.Stop()
	}
	if failure := r.Wait(); failure != nil || errors.Is(err, pipeline.ErrEnded) {
		return failure
	}
	return err
}

// fade lends two buffers in turn, and paints one while the graph reads the other.
func fade(ctx context.Context, cam *pipeline.Pusher) error {
	format := frame.Format{Pixel: frame.RGB, Size: image.Pt(640, 480)}
	idle := make(chan *pipeline.Loan, 2)
	for range cap(idle) {
		loan := &pipeline.Loan{Format: format}
		loan.Planes[0].Data, loan.Done = make([]byte, format.Bytes()), func() { idle <- loan }
		idle <- loan
	}
	for red := 0; red <= 200; red += 50 {
		loan := <-idle // the end of the run gives every one back
		for pixels := loan.Planes[0].Data; len(pixels) > 0; pixels = pixels[3:] {
			pixels[0], pixels[1], pixels[2] = byte(red), 100, byte(200-red)
		}
		if err := cam.Lend(ctx, *loan, pipeline.Stamp{}); err != nil {
			return err
		}
	}
	return nil
}
