package video

import (
	"context"
	"io"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// audience is whoever gets a stream. Only the stage's thread calls it.
type audience interface {
	// prepare comes before the packets of each plan.
	prepare(codec frame.Codec) error
	// demand says whether anybody wants packets, and whether somebody new wants a keyframe.
	demand() (watched, key bool, err error)
	send(p frame.Packet) error
	io.Closer
}

// broadcast is what outlives a plan, so that clients stay connected.
type broadcast struct {
	audience
	relay relay

	// Players need times that rise, and a source that a reload has replaced may start again.
	shift, last time.Duration
	lastSent    time.Time
}

func (b *broadcast) emit(p frame.Packet) error {
	now := time.Now()
	if !b.lastSent.IsZero() && p.DTS+b.shift < b.last {
		b.shift = b.last + now.Sub(b.lastSent) - p.DTS
	}
	p.PTS, p.DTS = p.PTS+b.shift, p.DTS+b.shift
	b.last, b.lastSent = p.DTS, now
	return b.send(p)
}

type streamWorker struct {
	*broadcast
	encoder *encoder
	// described says that a frame has been encoded, which gives clients the parameter sets and
	// shows a fault before anybody connects.
	described bool
}

func (s Stream) start(env *pipeline.Env, address string, p *encoderPlan) (pipeline.Worker, error) {
	b, err := pipeline.Keep(env, func() (b *broadcast, err error) {
		if b = new(broadcast); s.To != "" {
			b.audience, err = s.openSender(env, address)
		} else {
			b.audience, err = s.openChannel(env, address)
		}
		return b, err
	})
	if err != nil {
		return nil, err
	}
	if err := b.prepare(p.codec); err != nil {
		return nil, err
	}
	w := &streamWorker{broadcast: b, encoder: p.start(env, b.emit)}
	w.encoder.relay = b.relay
	return w, nil
}

func (w *streamWorker) Process(ctx context.Context, in []*frame.Frame, _ *frame.Frame) error {
	watched, key, err := w.demand()
	if err != nil {
		return err
	}
	if !watched && w.described {
		return w.encoder.close()
	}
	if w.described = true; key {
		w.encoder.forceKey()
	}
	return w.encoder.put(ctx, in[0])
}

func (w *streamWorker) Close() error {
	w.relay = w.encoder.relay
	return w.encoder.close()
}
