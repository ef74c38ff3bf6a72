package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
)

// consume makes the stream, and prints two pixels of each frame until the producer has gone.
func consume(ctx context.Context, socket string, out io.Writer) (err error) {
	closing := func(c func() error) { err = errors.Join(err, c()) }
	display, err := egl.Open()
	if err != nil {
		return err
	}
	stream, err := display.NewStream(egl.StreamOptions{FIFO: 2})
	if err != nil {
		return err
	}
	defer closing(stream.Close)
	if err := offer(stream, socket); err != nil {
		return err
	}
	consumer, err := stream.ConnectConsumer(frame.DeviceMemory, 0)
	if err != nil {
		return err
	}
	defer closing(consumer.Close)

	for err == nil {
		err = show(ctx, consumer, out)
	}
	if errors.Is(err, egl.ErrDisconnected) {
		return nil
	}
	return err
}

func show(ctx context.Context, c *egl.Consumer, out io.Writer) error {
	acquired, err := c.Acquire(ctx)
	if err != nil {
		return err
	}
	pixels, err := acquired.Image(frame.BGRA) // a kernel would read acquired.Planes in place
	if err == nil {
		size := pixels.Rect.Size()
		fmt.Fprintln(out, size, "top", pixels.At(0, 0), "bottom", pixels.At(0, size.Y-1))
	}
	return errors.Join(err, c.Release(acquired))
}

// offer sends the stream's descriptor to the first process that connects.
func offer(stream *egl.Stream, socket string) (err error) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, listener.Close()) }()
	conn, err := listener.AcceptUnix()
	if err != nil {
		return err
	}
	fd, err := stream.Export()
	if err == nil {
		_, _, err = conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(fd), nil)
		err = errors.Join(err, syscall.Close(fd))
	}
	return errors.Join(err, conn.Close())
}
