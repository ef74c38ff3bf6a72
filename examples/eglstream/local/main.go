// Local sends frames from a CUDA producer to a CUDA consumer through an EGLStream, within
// one process. It needs NVIDIA's driver.
package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"log"
	"os"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
)

var format = frame.Format{Pixel: frame.RGBA, Size: image.Pt(640, 480)}

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	closing := func(c func() error) { err = errors.Join(err, c()) }

	// Presented memory must outlive the producer, so it comes first.
	picture, err := egl.AllocFrame(format, frame.ZeroCopy)
	if err != nil {
		return err
	}
	defer closing(picture.Owner.Free)
	display, err := egl.Open()
	if err != nil {
		return err
	}
	stream, err := display.NewStream(egl.StreamOptions{FIFO: 1})
	if err != nil {
		return err
	}
	defer closing(stream.Close)
	consumer, err := stream.ConnectConsumer(frame.ZeroCopy, 0) // the consumer connects first
	if err != nil {
		return err
	}
	defer closing(consumer.Close)
	producer, err := stream.ConnectProducer(format, 0)
	if err != nil {
		return err
	}
	defer closing(producer.Close)

	for red := range byte(3) {
		copy(picture.Row(0, 0), []byte{100 * red, 2, 3, 255})
		if err := producer.Present(&picture.Buffer); err != nil {
			return err
		}
		if err := consume(ctx, consumer, out); err != nil {
			return err
		}
		if _, err := producer.Return(ctx); err != nil { // now it may be written again
			return err
		}
	}
	return nil
}

// consume prints the first pixel of a frame. A kernel would read the pointer in place.
func consume(ctx context.Context, c *egl.Consumer, out io.Writer) error {
	acquired, err := c.Acquire(ctx)
	if err != nil {
		return err
	}
	pixels, err := acquired.Image(format.Pixel)
	if err == nil {
		fmt.Fprintln(out, pixels.Rect.Size(), pixels.At(0, 0))
	}
	return errors.Join(err, c.Release(acquired))
}
