package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/internal/framemsg"
	"github.com/eglpipe/eglpipe/pipeline"
)

const (
	defaultQuality = 85
	// resultsQueue lets small live messages come in bursts, as a join's do.
	resultsQueue = 2
)

// Out sends its input to the [In] and [Join] stages that listen to a subject.
type Out struct {
	Server
	Subject string  `key:"subject" required:"true" doc:"Such as drone1.frames."`
	Send    Content `key:"send" doc:"What goes with each frame's results: its pixels as they are, a JPEG, or no picture."`
	Quality int     `key:"quality" min:"1" max:"100" default:"85" doc:"The quality of a JPEG."`
	WaitFor *int    `key:"wait_for" min:"1" max:"256" default:"1" doc:"How many receivers a file's frames wait for. A group counts as one."`
}

// Content is what a message has besides results.
type Content uint8

// The kinds of content. Messages hold these numbers.
const (
	Raw Content = iota
	JPEG
	ResultsOnly
)

// Choices lists the names that a file may use, indexed by value.
func (Content) Choices() []string { return []string{"raw", "jpeg", "results"} }

func (c Content) String() string { return enum.Name(c) }

// Spec implements [pipeline.Stage].
func (Out) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "nats-out", Sink: true, Outward: true,
		Doc: "Sends frames and their results to other machines through a NATS server. Live frames are dropped when the link is slow or down; a file's are kept by JetStream.",
	}
}

// Validate checks what the tags cannot.
func (o Out) Validate() error {
	err := errors.Join(o.check(), checkSubject(o.Subject, false))
	if o.Quality != 0 && o.Send != JPEG {
		err = errors.Join(err, pipeline.KeyErrorf("quality", "quality needs send: jpeg"))
	}
	return err
}

// Plan implements [pipeline.Operator].
func (o Out) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	feed := in[0]
	stream := framemsg.Stream{Format: feed.Format, View: *feed.View, Live: feed.Live, FPS: feed.FPS, StandIn: feed.StandIn}
	c := pipeline.Contract{Access: pipeline.OnCPU, Blocks: true, Inputs: []pipeline.Needs{{Copies: 1}}}
	switch o.Send {
	case Raw:
		c.Notes = []string{fmt.Sprintf("each frame is copied into a message of %d KiB", feed.Format.Bytes()>>10)}
	case JPEG:
		var ok bool
		if stream.Format, ok = jpegFormat(feed.Format); !ok {
			return c, pipeline.KeyErrorf("send", "a JPEG cannot hold %s; use send: raw, or put a convert, debayer or colormap stage in front", feed.Format)
		}
		c.Notes = []string{"each frame is compressed on the CPU, and arrives as " + stream.Format.String()}
	case ResultsOnly:
		if c.Access, c.Inputs[0].Copies = pipeline.Untouched, 0; feed.Live {
			c.Inputs[0].Queue = resultsQueue
		}
	}
	if o.Send != ResultsOnly && stream.Format.Bytes() > maxBody {
		return c, pipeline.KeyErrorf("send", "%s is more than the %d MiB that a message may have; put a resize stage in front", stream.Format, maxBody>>20)
	}
	if feed.Live {
		c.Notes = append(c.Notes, "frames are dropped while the link is slow or down")
	} else {
		c.Notes = append(c.Notes, "every frame waits for a receiver, and until JetStream has stored it")
	}
	description, err := stream.MarshalJSON()
	c.Work = pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) {
		s, err := pipeline.Keep(env, func() (*sender, error) { return o.open(env) })
		if err != nil {
			return nil, err
		}
		s.env.Store(env)
		s.store.ending = !feed.Live
		return &packer{sender: s, description: description, isLive: feed.Live}, nil
	})
	return c, err
}

// sender lasts through every plan.
type sender struct {
	Out
	*link
	env   atomic.Pointer[pipeline.Env] // of the latest plan
	id    uint64
	epoch time.Time
	count uint64 // of messages
	spare sync.Pool

	outbox outbox
	store  store
}

// parcel is a message on its way out.
type parcel struct {
	head
	data    []byte // room for the head, then the body
	bodySum uint32
	readers atomic.Int32
	claimed bool // a receiver has asked for its pieces, or it has been counted as dropped
}

func (o Out) open(env *pipeline.Env) (*sender, error) {
	l, err := newLink(o.Server, env.Name, env.Log)
	if err != nil {
		return nil, err
	}
	s := &sender{Out: o, link: l, id: rand.Uint64(), epoch: time.Now()}
	s.env.Store(env)
	s.spare.New = func() any { return new(parcel) }
	s.outbox.init(s)
	s.store.sender = s
	go l.run(s.outbox.serve)
	return s, nil
}

func (s *sender) drop(reason string) { s.env.Load().Dropped(0, reason) }

// seal stamps a parcel, and returns what goes on the subject.
func (s *sender) seal(p *parcel, pieceSize int) []byte {
	p.sent, p.parted = time.Since(s.epoch), len(p.data) > pieceSize
	if p.put(p.data, p.bodySum); p.parted {
		return p.data[:headSize]
	}
	return p.data
}

func (s *sender) release(p *parcel) {
	if p.readers.Add(-1) == 0 {
		s.spare.Put(p)
	}
}

func (s *sender) Close() error {
	s.outbox.drain()
	s.store.markEnd()
	s.close()
	s.outbox.clear()
	if s.store.failed {
		return nil
	}
	return s.failure()
}

// packer makes the messages of one plan.
type packer struct {
	*sender
	compressor
	description []byte
	isLive      bool
}

func (w *packer) Process(ctx context.Context, in []*frame.Frame, _ *frame.Frame) (err error) {
	defer func() { w.store.failed = err != nil }()
	if err := w.failure(); err != nil {
		return err
	}
	if w.count++; w.isLive && w.outbox.isDown() {
		w.drop("link_down")
		return nil
	}
	p := w.spare.Get().(*parcel)
	p.readers.Store(1)
	defer w.release(p)
	if err := w.pack(p, in[0]); err != nil {
		return err
	}
	if !w.isLive {
		return w.store.put(ctx, p, in[0].Origin)
	}
	w.outbox.post(p)
	return nil
}

func (w *packer) pack(p *parcel, f *frame.Frame) (err error) {
	p.data = appendStamps(p.data, w.description, f, w.isLive)
	switch w.Send {
	case Raw:
		p.data = appendRaw(p.data, f)
	case JPEG:
		p.data, err = w.appendJPEG(p.data, f, cmp.Or(w.Quality, defaultQuality))
	}
	if w.Send != ResultsOnly {
		w.env.Load().Copied(0, f.Format.Bytes())
	}
	body := p.data[headSize:]
	if len(body) > maxBody {
		return fmt.Errorf("a frame and its results take more than the %d MiB that a message may have; send less", maxBody>>20)
	}
	p.head = head{picture: w.Send, sender: w.id, number: w.count - 1, captured: f.Captured.Sub(w.epoch), size: len(body)}
	p.bodySum, p.claimed = crc32.Checksum(body, castagnoli), false
	return err
}

func (*packer) Close() error { return nil }
