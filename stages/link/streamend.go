package link

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
)

// handshakeTime is a thousand times what connecting takes.
const handshakeTime = 300 * time.Millisecond

// streamEnd is one side of an EGLStream between processes.
type streamEnd struct {
	stream   *egl.Stream
	work     cuda.Stream
	producer *egl.Producer
	consumer *egl.Consumer
}

func openEnd(open func(*egl.Display) (*egl.Stream, error)) (_ *streamEnd, err error) {
	display, err := egl.Open()
	if err != nil {
		return nil, err
	}
	if err := display.SharesGPU(); err != nil {
		return nil, err
	}
	e := &streamEnd{}
	if e.stream, err = open(display); err != nil {
		return nil, err
	}
	if e.work, err = cuda.NewStream(); err != nil {
		return nil, errors.Join(err, e.stream.Close())
	}
	return e, nil
}

func connectConsumer(fd int) (*streamEnd, error) {
	e, err := openEnd(func(d *egl.Display) (*egl.Stream, error) { return d.ImportStream(fd) })
	if err != nil {
		return nil, err
	}
	err = handshake(fd, func() (err error) {
		e.consumer, err = e.stream.ConnectConsumer(frame.DeviceMemory, uintptr(e.work))
		return err
	})
	if err != nil {
		return nil, errors.Join(err, e.close())
	}
	return e, nil
}

func (e *streamEnd) close() (err error) {
	if e.producer != nil {
		err = e.producer.Close()
	}
	if e.consumer != nil {
		err = e.consumer.Close()
	}
	return errors.Join(err, e.stream.Close(), e.work.Close())
}

// handshake calls work, which connects an end. The driver then waits for the other process,
// and holds up all of CUDA in this one. If that has frozen, cutting the stream's socket ends
// the wait as its death would.
func handshake(streamFD int, work func() error) error {
	cut := make(chan struct{})
	timer := time.AfterFunc(handshakeTime, func() {
		defer close(cut)
		_ = unix.Shutdown(streamFD, unix.SHUT_RDWR) // a driver whose descriptor is no socket is left to itself
	})
	err := work()
	if !timer.Stop() {
		<-cut
		return egl.ErrDisconnected
	}
	return err
}
