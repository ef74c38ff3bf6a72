package link

import (
	"errors"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/internal/cuda"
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

func (e *streamEnd) close() (err error) {
	if e.producer != nil {
		err = e.producer.Close()
	}
	if e.consumer != nil {
		err = e.consumer.Close()
	}
	return errors.Join(err, e.stream.Close(), e.work.Close())
}
