package main

import (
	"context"
	"errors"
	"image"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
)

const (
	frames  = 60
	buffers = 4 // a consumer may keep some while it waits for the next
)

var format = frame.Format{Pixel: frame.BGRA, Size: image.Pt(322, 240)}

// produce presents frames from CUDA's memory: red that grows above, and blue below.
func produce(ctx context.Context, socket string) (err error) {
	closing := func(c func() error) { err = errors.Join(err, c()) }
	idle := make([]*frame.Frame, buffers)
	byPointer := map[uintptr]*frame.Frame{}
	for i := range idle {
		if idle[i], err = egl.AllocFrame(format, frame.DeviceMemory); err != nil {
			return err
		}
		defer closing(idle[i].Owner.Free)
		byPointer[idle[i].Planes[0].Ptr] = idle[i]
	}
	stream, err := fetch(socket)
	if err != nil {
		return err
	}
	defer closing(stream.Close)
	if err := stream.AwaitConsumer(ctx); err != nil {
		return err
	}
	producer, err := stream.ConnectProducer(format, 0)
	if err != nil {
		return err
	}
	defer closing(producer.Close)

	for n := range frames {
		if len(idle) == 0 {
			pointer, err := producer.Return(ctx)
			if err != nil {
				return err
			}
			idle = append(idle, byPointer[pointer])
		}
		if err := errors.Join(egl.Copy(idle[0], draw(n)), producer.Present(&idle[0].Buffer)); err != nil {
			return err
		}
		idle = idle[1:]
		time.Sleep(time.Second / 30)
	}
	return nil
}

func draw(n int) *frame.Frame {
	half := format.Size.X * format.Size.Y / 2
	pixels := slices.Concat(slices.Repeat([]byte{0, 0, byte(4 * n), 255}, half), slices.Repeat([]byte{255, 0, 0, 255}, half))
	f := &frame.Frame{Format: format, Buffer: frame.Buffer{Memory: frame.Host}}
	f.Planes[0] = frame.Plane{Data: pixels, Pitch: 4 * format.Size.X}
	return f
}

// fetch opens the stream whose descriptor the consumer sends.
func fetch(socket string) (_ *egl.Stream, err error) {
	display, err := egl.Open()
	if err != nil {
		return nil, err
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return nil, err
	}
	control := make([]byte, syscall.CmsgSpace(4))
	_, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err = errors.Join(err, conn.Close()); err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) == 0 {
		return nil, errors.Join(err, errors.New("the consumer sent no descriptor"))
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, syscall.Close(fds[0])) }()
	return display.ImportStream(fds[0])
}
