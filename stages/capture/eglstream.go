package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"log/slog"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/sourcekeys"
	"github.com/eglpipe/eglpipe/internal/unixsock"
	"github.com/eglpipe/eglpipe/pipeline"
)

// EGLStream takes frames from a program that knows EGL and nothing of eglpipe.
type EGLStream struct {
	Socket string      `key:"socket" required:"true" path:"true" writes:"true" doc:"The Unix socket to make. Whoever connects is sent the descriptor of a new EGLStream."`
	Access Access      `key:"access" doc:"Who may connect."`
	Format frame.Pixel `key:"format" required:"true" enum:"rgba,bgra,nv12" doc:"What the producer presents, which drivers do not tell reliably. A GL surface gives bgra."`
	Common
}

// Access says who may connect to a socket. It is the type of that name in stages/link.
type Access = unixsock.Access

// The kinds of access.
const (
	AccessOwner    = unixsock.Owner
	AccessGroup    = unixsock.Group
	AccessEveryone = unixsock.Everyone
)

// Spec describes the stage.
func (EGLStream) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "eglstream", Device: device.Open,
		Doc: "Is the consumer of an EGLStream that another program feeds from CUDA or GL. It needs NVIDIA's driver, and waits for the next producer when one ends.",
	}
}

// Validate checks what the tags cannot.
func (e EGLStream) Validate() error {
	if err := unixsock.CheckPath(e.Socket); err != nil {
		return errors.Join(&pipeline.KeyError{Key: "socket", Err: err}, e.Common.Validate())
	}
	return e.Common.Validate()
}

var errNoCUDA = errors.New("an EGLStream needs the cuda backend; between two pipelines, publish and subscribe work without it")

// Assume tells what Open would give, but for the size, which only a producer knows.
func (e EGLStream) Assume(m *pipeline.Machine) (f frame.Format, info pipeline.SourceInfo, err error) {
	if m.GPU == nil {
		return f, info, errNoCUDA
	}
	info, err = e.describe()
	info.Notes = []string{"the size is assumed; the producer sets it"}
	return e.formatOf(defaultSize), info, err
}

func (e EGLStream) describe() (pipeline.SourceInfo, error) {
	view, err := sourcekeys.View(e.Common)
	return pipeline.SourceInfo{Live: true, NoReopen: true, Scarce: true, OnGPU: true, Clock: "the arrival", View: view}, err
}

func (e EGLStream) formatOf(size image.Point) frame.Format {
	f := frame.Format{Pixel: e.Format, Size: size}
	if f.Pixel.IsYUV() {
		f.Color = sourcekeys.Color(e.Common, gst.Untagged(size))
	}
	return f
}

// Open makes the socket.
func (e EGLStream) Open(_ context.Context, env *pipeline.SourceEnv) (_ pipeline.Reader, err error) {
	if env.Device == nil || !env.Device.Abilities().CUDA {
		return nil, errNoCUDA
	}
	r := &streamReader{EGLStream: e, device: env.Device, log: logOf(env)}
	if r.info, err = e.describe(); err != nil {
		return nil, err
	}
	if r.display, err = egl.Open(); err != nil {
		return nil, err
	}
	if r.listener, err = unixsock.Listen(e.Socket, unix.SOCK_STREAM, e.Access); err != nil {
		return nil, &pipeline.KeyError{Key: "socket", Err: err}
	}
	return r, nil
}

type streamReader struct {
	EGLStream
	device   frame.Device
	log      *slog.Logger
	info     pipeline.SourceInfo
	display  *egl.Display
	listener *unixsock.Listener
	consumer *streamConsumer // nil while there is no producer
	first    time.Time
}

func (r *streamReader) Read(ctx context.Context) (*frame.Frame, error) {
	for {
		if err := r.accept(ctx); err != nil {
			return nil, err
		}
		f, err := r.consumer.take(ctx, r.Format)
		if errors.Is(err, egl.ErrDisconnected) {
			r.log.Warn("the producer has gone")
			r.consumer.release()
			r.consumer = nil
			continue
		}
		if err != nil {
			return nil, err
		}
		f.Format = r.formatOf(f.Format.Size)
		now := time.Now()
		r.first = cmp.Or(r.first, now)
		f.Time, f.Captured = now.Sub(r.first)+r.TimeOffset, now.Add(r.TimeOffset)
		return f, nil
	}
}

func (r *streamReader) accept(ctx context.Context) error {
	for r.consumer == nil {
		r.log.Info("waiting for a producer", "socket", r.Socket)
		conn, err := r.listener.Accept(ctx)
		if err != nil {
			return err
		}
		r.consumer, err = offerStream(r.display, r.device, conn)
		if err != nil && !errors.Is(err, egl.ErrDisconnected) && !errors.Is(err, unix.EPIPE) {
			return fmt.Errorf("cannot offer an EGLStream: %w", err)
		}
	}
	return nil
}

func (r *streamReader) Info() pipeline.SourceInfo { return r.info }

func (*streamReader) Progress() pipeline.Progress { return pipeline.Progress{} }

func (r *streamReader) Close() error {
	if r.consumer != nil {
		r.consumer.release()
	}
	return r.listener.Close()
}
