package video

import (
	"context"
	"fmt"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/pipeline"
)

// encoder turns the frames of one plan into packets, of which the first is a Key. It keeps no frame.
type encoder struct {
	*encoderPlan
	emit   func(frame.Packet) error
	copied func(bytes int)

	relay relay

	chain   *gst.Encoder // nil until a frame comes
	packed  *frame.Frame // for frames that the chain cannot read as they lie
	units   unitWriter
	nextKey time.Duration
	forced  bool
}

// start returns the encoder of a stage's first input. Its put and close call emit with each
// packet, and return emit's error as it is.
func (p *encoderPlan) start(env *pipeline.Env, emit func(frame.Packet) error) *encoder {
	return p.newEncoder(func(bytes int) { env.Copied(0, bytes) }, emit)
}

func (p *encoderPlan) newEncoder(copied func(bytes int), emit func(frame.Packet) error) *encoder {
	return &encoder{encoderPlan: p, emit: emit, copied: copied, units: unitWriter{codec: p.codec, color: p.format.Color}}
}

// forceKey makes the next frame a keyframe. A copy has only its source's.
func (e *encoder) forceKey() { e.forced = true }

// put takes a frame. Software gives its packet at once; hardware may do so in a later call.
func (e *encoder) put(ctx context.Context, f *frame.Frame) (err error) {
	if e.element == AutoEncoder {
		return e.relay.pass(f, e.emit)
	}
	el, first := elements[e.element], e.chain == nil
	if first {
		if e.chain, err = gst.NewEncoder(el.chain(e.element.String(), e.rates), e.format, e.rates.fps, e.codec); err != nil {
			return e.blame(err)
		}
	}
	at := max(f.Time, 0)
	// Half a frame's slack keeps jitter from putting a keyframe off by a whole frame.
	key := first || e.forced || at >= e.nextKey-time.Duration(float64(time.Second)/e.rates.fps/2)
	if key {
		e.nextKey, e.forced = at+e.interval, false
	}
	if f.Format.Size != e.format.Size || el.packed && !isPacked(f) {
		if e.packed == nil {
			e.packed = newPacked(e.format)
		}
		pack(e.packed, f)
		f = e.packed
		e.copied(f.Format.Bytes())
	}
	if err := e.chain.Encode(ctx, f, at, key && !first); err != nil {
		e.chain = nil
		return e.blame(err)
	}
	if el.hardware() {
		e.copied(f.Format.Bytes())
	}
	return e.collect()
}

func (e *encoder) collect() error {
	for {
		data, at, ok := e.chain.Next()
		if !ok {
			return nil
		}
		p, err := e.units.write(data)
		if err != nil {
			return e.blame(err)
		}
		if p.PTS, p.DTS = at, at; p.Data == nil {
			continue
		}
		if err := e.emit(p); err != nil {
			return err
		}
	}
}

// close emits the packets that are left, and frees the element. A later frame starts it again.
func (e *encoder) close() error {
	if e.chain == nil {
		return nil
	}
	defer func() {
		e.chain.Close()
		e.chain = nil
	}()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	drained := e.chain.Drain(ctx)
	if err := e.collect(); err != nil || drained == nil {
		return err
	}
	return e.blame(fmt.Errorf("its last frames are lost: %w", drained))
}

func (e *encoder) blame(err error) error { return fmt.Errorf("%s: %w", e.element, err) }

// relay passes a source's packets on, but for those that need one which was lost.
type relay struct {
	next   uint64 // the Seq that is due
	synced bool
}

func (r *relay) pass(f *frame.Frame, emit func(frame.Packet) error) error {
	r.synced, r.next = r.synced && f.Seq == r.next, f.Seq+1
	for _, p := range f.Packets {
		if r.synced = r.synced || p.Key; !r.synced {
			continue
		}
		if err := emit(p); err != nil {
			return err
		}
	}
	return nil
}
