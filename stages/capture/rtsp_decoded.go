package capture

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/rtsp"
	"github.com/eglpipe/eglpipe/pipeline"
)

// rtspReader decodes a session. Its goroutine feeds the decoder, and keeps each picture's packet
// for the next frame that is read, so that a dropped frame leaves no hole in a recording.
type rtspReader struct {
	*reader
	session *rtsp.Session
	input   gst.Input
	stop    context.CancelFunc
	fed     chan struct{} // closed when the goroutine has ended
	skipped atomic.Uint64
	stamper stamper

	mu      sync.Mutex // guards the rest
	pending rtsp.Backlog
	epoch   time.Time // of the latest picture
	cause   error     // of the session's end
}

func newRTSPReader(ctx context.Context, env *pipeline.SourceEnv, from recipe, session *rtsp.Session) (pipeline.Reader, error) {
	r := &rtspReader{session: session, fed: make(chan struct{}), stamper: stamper{offset: from.TimeOffset}}
	from.config = gst.Config{Input: &r.input, Decode: session.Codec != frame.MJPEG}
	if session.Codec == frame.MJPEG {
		from.config.Chain = []gst.Element{{Factory: "jpegdec"}}
	}
	from.ended, from.stamps = r.ended, r.stamp
	var err error
	if r.reader, err = open(ctx, env, from); err != nil {
		r.input.End()
		session.Close()
		return nil, err
	}
	ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	go r.feed(ctx)
	return r, nil
}

func (r *rtspReader) feed(ctx context.Context) {
	defer close(r.fed)
	defer r.input.End()
	var caps string
	var format frame.Format
	for {
		p, err := r.session.Next(ctx)
		r.mu.Lock()
		if r.cause = err; err != nil {
			r.mu.Unlock()
			return
		}
		r.pending.Push(p) // It overflows only while no frame is read, and those count as dropped.
		r.epoch = p.Epoch
		r.mu.Unlock()

		if p.Overtaken {
			r.skipped.Add(1)
			continue
		}
		if caps == "" || p.Format != format {
			format = p.Format
			caps = gst.PacketCaps(r.session.Codec, stated(format))
		}
		r.input.Push(caps, p.Packet)
	}
}

// stated completes the colour that a stream's headers give, unless they give none.
func stated(f frame.Format) frame.Color {
	if f.Color == (frame.Color{}) {
		return f.Color
	}
	untagged := gst.Untagged(f.Size)
	return frame.Color{Matrix: cmp.Or(f.Color.Matrix, untagged.Matrix), Range: cmp.Or(f.Color.Range, untagged.Range)}
}

// stamp gives a frame its times, and the packets up to its own.
func (r *rtspReader) stamp(f *frame.Frame, pts time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	count := 0
	for i, p := range r.pending.Pictures {
		if p.PTS <= pts || pts < 0 {
			count = i + 1
		}
	}
	r.stamper.stamp(f, pts, r.epoch, r.pending.Pictures[:count])
	r.pending.Remove(count)
}

func (r *rtspReader) ended(_ int, cause error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(cause, r.cause, errors.New("the decoder stopped"))
}

func (r *rtspReader) Progress() pipeline.Progress {
	return pipeline.Progress{DriverDropped: r.reader.Progress().DriverDropped + r.session.Dropped() + r.skipped.Load()}
}

func (r *rtspReader) Close() error {
	r.stop()
	r.session.Close()
	r.input.End()
	<-r.fed
	return r.reader.Close()
}

// stamper keeps the times of a session's frames rising.
type stamper struct {
	offset   time.Duration
	last     time.Duration
	captured time.Time
}

func (s *stamper) stamp(f *frame.Frame, at time.Duration, epoch time.Time, pictures []rtsp.Picture) {
	if !s.captured.IsZero() {
		at = max(at, s.last+time.Microsecond)
	}
	s.last = max(at, 0)
	if captured, now := epoch.Add(at), time.Now(); captured.After(now) {
		s.captured = now
	} else if captured.After(s.captured) {
		s.captured = captured
	}
	f.Time, f.Captured, f.Packets = s.last+s.offset, s.captured.Add(s.offset), f.Packets[:0]
	for _, p := range pictures {
		p.PTS, p.DTS = p.PTS+s.offset, p.DTS+s.offset
		f.Packets = append(f.Packets, p.Packet)
	}
}
