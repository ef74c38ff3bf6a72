package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/driver"
	"github.com/eglpipe/eglpipe/internal/framemsg"
	"github.com/eglpipe/eglpipe/internal/monotonic"
	"github.com/eglpipe/eglpipe/internal/unixsock"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/link/internal/wire"
)

const (
	// redial is the pause between two looks for a publisher.
	redial = 20 * time.Millisecond
	// streamTries is how many EGLStreams in a row must fail before the fault counts as this
	// process's, and not that of a publisher that was dying.
	streamTries = 3
)

// Subscribe takes the frames of a [Publish] stage in another process.
type Subscribe struct {
	Socket string `key:"socket" required:"true" path:"true" doc:"The publisher's Unix socket. It need not be there yet."`
	Follow bool   `key:"follow" doc:"At the end of a stream, wait for the next publisher."`
}

// Spec implements [pipeline.Stage].
func (Subscribe) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "subscribe", Device: device.Open,
		Doc: "Takes the frames that another process publishes, with their capture time and camera model. It outlasts a publisher that dies or restarts.",
	}
}

// Validate checks what the tags cannot.
func (s Subscribe) Validate() error { return checkSocket(s.Socket) }

// Open implements [pipeline.Source].
func (s Subscribe) Open(_ context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	r := &reader{Subscribe: s, log: cmp.Or(env.Log, slog.New(slog.DiscardHandler))}
	r.hello = wire.Message{Kind: wire.Hello, Window: uint8(min(max(env.Holds, 1), wire.MaxLoans)), Peek: env.ForPlan}
	if env.Device != nil {
		r.hello.GPU = env.Device.Abilities().CUDA
	}
	if env.Alloc != nil && !env.Unpinned {
		r.pinner, _ = env.Device.(driver.Pinner)
	}
	return r, nil
}

// reader lasts through every connection.
type reader struct {
	Subscribe
	log     *slog.Logger
	hello   wire.Message
	pinner  driver.Pinner // nil if shared memory is not to be mapped for the GPU
	session *session      // nil while there is no publisher

	stream   *framemsg.Stream
	onGPU    bool
	failures int // of EGLStreams, in a row
	notes    []string
	waiting  bool // the log says so

	shift    time.Duration // keeps times rising when a publisher starts again
	last     frame.Meta
	dropped  atomic.Uint64
	finished bool
}

func (r *reader) Read(ctx context.Context) (*frame.Frame, error) {
	for !r.finished {
		if err := r.connect(ctx); err != nil {
			return nil, err
		}
		f, err := r.advance(ctx)
		switch {
		case f != nil || errors.Is(err, pipeline.ErrNewInfo):
			return f, err
		case err == nil:
		case errors.Is(err, ctx.Err()):
			return nil, err
		case errors.Is(err, io.EOF):
			r.log.Warn("the publisher has gone")
			r.hangUp()
		case errors.As(err, new(streamError)):
			r.streamFailed(err)
		default:
			return nil, pipeline.KeyErrorf("socket", "%q: %w", r.Socket, err)
		}
	}
	return nil, io.EOF
}

// connect waits for a publisher, unless there is one.
func (r *reader) connect(ctx context.Context) error {
	for denied := false; r.session == nil; {
		conn, err := unixsock.Dial(r.Socket, unix.SOCK_SEQPACKET)
		switch {
		case err == nil:
			r.session, r.waiting = openSession(conn, &r.hello), false
			return nil
		case errors.Is(err, unix.EACCES) && !denied: // a new socket gets its permissions a moment later
			denied = true
		case errors.Is(err, unix.EACCES):
			return pipeline.KeyErrorf("socket", "this user may not use the socket %q; give its publisher access: group or everyone", r.Socket)
		case errors.Is(err, unix.EPROTOTYPE):
			return pipeline.KeyErrorf("socket", "the socket %q belongs to a program that is no publisher", r.Socket)
		case !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ECONNREFUSED) && !errors.Is(err, unix.EAGAIN):
			return &pipeline.KeyError{Key: "socket", Err: err}
		case !r.waiting:
			r.waiting = true
			r.log.Info("waiting for a publisher", "socket", r.Socket)
		}
		select {
		case <-time.After(redial):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// advance handles one message, which may bring a frame.
func (r *reader) advance(ctx context.Context) (*frame.Frame, error) {
	s := r.session
	m, err := s.next(ctx, s.onGPU)
	if err != nil {
		return nil, err
	}
	defer unixsock.CloseFD(m.fd)
	switch m.Kind {
	case wire.Describe:
		if err := s.describe(&m); err != nil {
			return nil, err
		}
		return nil, r.follow(m.Stream, m.fd != unixsock.NoFD)
	case wire.Lend:
		return r.take(ctx, &m)
	case wire.Call, wire.Show:
		return nil, s.answer(ctx, &m)
	case wire.Withdraw:
		s.withdraw()
	case wire.End:
		r.finished = !r.Follow
		r.hangUp()
	case wire.Refusal:
		return nil, fmt.Errorf("the publisher has refused this subscriber: %q", m.Text)
	default:
		return nil, fmt.Errorf("a message of kind %d is out of turn", m.Kind)
	}
	return nil, nil
}

// follow asks for a new plan only if something has changed, so that a restart costs none.
func (r *reader) follow(s *framemsg.Stream, onGPU bool) error {
	same := reflect.DeepEqual(s, r.stream) && onGPU == r.onGPU
	if r.stream, r.onGPU = s, onGPU; same {
		return nil
	}
	return pipeline.ErrNewInfo
}

func (r *reader) take(ctx context.Context, m *letter) (*frame.Frame, error) {
	s := r.session
	f, err := s.borrow(ctx, m, r.mapFile)
	if f == nil {
		return nil, err
	}
	r.failures = 0
	if f.Memory == frame.ZeroCopy && r.pinner == nil {
		f.Memory = frame.Host // as are those that could not be pinned; each change makes a plan
		for i := range f.Planes {
			f.Planes[i].Ptr = 0
		}
	}
	if s.number > 0 && m.Frame.Number > s.number {
		r.dropped.Add(m.Frame.Number - s.number - 1)
	}
	s.number = m.Frame.Number
	f.Time, f.Captured = m.Frame.Time+r.shift, monotonic.At(monotonic.Zero(), time.Duration(m.Frame.Captured))
	if !r.last.Captured.IsZero() && f.Time <= r.last.Time {
		f.Time = r.last.Time + max(f.Captured.Sub(r.last.Captured), time.Microsecond)
		r.shift = f.Time - m.Frame.Time
	}
	r.last = f.Meta
	return f, nil
}

func (r *reader) mapFile(fd int) (frame.Block, error) {
	b, err := mapShared(fd)
	if err != nil || r.pinner == nil {
		return b, err
	}
	if b, err = r.pinner.Pin(b, true); err != nil {
		r.pinner, r.notes = nil, append(r.notes, "its frames are in ordinary memory, not zero-copy: "+err.Error())
		return mapShared(fd)
	}
	return b, nil
}

func (r *reader) streamFailed(err error) {
	if r.hangUp(); errors.Is(err, egl.ErrDisconnected) {
		return
	}
	if r.failures++; r.failures == streamTries {
		note := "it takes the publisher's GPU frames by way of RAM: " + err.Error()
		r.hello.GPU, r.notes = false, append(r.notes, note)
		r.log.Warn(note)
	}
}

func (r *reader) hangUp() {
	if r.session != nil {
		r.session.leave()
		r.session = nil
	}
}

func (r *reader) Info() pipeline.SourceInfo {
	s, way := r.stream, "its frames come in shared memory"
	if r.onGPU {
		way = "its frames come through an EGLStream"
	}
	return pipeline.SourceInfo{
		Live: s.Live, StandIn: s.StandIn, Relays: true, NoReopen: true, FPS: s.FPS, Clock: "the publisher's", Scarce: true, Notes: append([]string{way}, r.notes...),
		View: func(frame.Format) (frame.View, []string, error) { return s.View, nil, nil },
	}
}

func (r *reader) Progress() pipeline.Progress {
	return pipeline.Progress{DriverDropped: r.dropped.Load()}
}

func (r *reader) Close() error {
	r.finished = true
	r.hangUp()
	return nil
}
