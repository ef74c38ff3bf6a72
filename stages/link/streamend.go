package link

import (
	"context"
	"errors"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/unixsock"
)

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
	if err := display.CheckCUDA(); err != nil {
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
	if _, err := egl.Open(); err != nil { // which takes longer than a handshake may
		return nil, err
	}
	line := lineOf(fd)
	defer unixsock.CloseFD(line)
	var e *streamEnd
	err := handshake(line, func() (err error) {
		if e, err = openEnd(func(d *egl.Display) (*egl.Stream, error) { return d.ImportStream(fd) }); err == nil {
			e.consumer, err = e.stream.ConnectConsumer(frame.DeviceMemory, uintptr(e.work))
		}
		return err
	})
	if err != nil && e != nil {
		err = errors.Join(err, e.close())
	}
	return e, err
}

// cancelled makes a wait look once.
var cancelled = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// acquire takes a frame that is in the stream already, so a wait means a fault. Giving up for
// the caller's sake would lose the frame.
func (e *streamEnd) acquire(ctx context.Context) (egl.Acquired, error) {
	a, err := e.consumer.Acquire(cancelled)
	if errors.Is(err, context.Canceled) {
		patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
		if a, err = e.consumer.Acquire(patient); errors.Is(err, context.DeadlineExceeded) {
			err = errors.New("no frame came through the EGLStream")
		}
	}
	return a, errors.Join(err, e.work.Sync())
}

func (e *streamEnd) release(a egl.Acquired) error {
	return errors.Join(e.consumer.Release(a), e.work.Sync())
}

func (e *streamEnd) present(pages *frame.Buffer) error {
	return errors.Join(e.producer.Present(pages), e.work.Sync())
}

func (e *streamEnd) takeBack(ctx context.Context) error {
	_, err := e.producer.Return(ctx)
	return errors.Join(err, e.work.Sync())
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
