// Processes sends frames through an EGLStream from one process to another. It needs NVIDIA's
// driver. Start the consumer, and then a producer:
//
//	processes consume /tmp/egl.sock
//	processes produce /tmp/egl.sock
//
// The consumer also takes the frames of ../c/producer.c, and a pipeline's eglstream source
// takes those of either producer.
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
)

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	switch {
	case len(args) == 2 && args[0] == "consume":
		return consume(ctx, args[1], out)
	case len(args) == 2 && args[0] == "produce":
		return produce(ctx, args[1])
	}
	return errors.New("usage: processes consume|produce SOCKET")
}
