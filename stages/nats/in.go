package nats

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// loneSlots is how many of a file's frames a receiver works on when nobody else could take them.
const loneSlots = 16

// In takes the frames of the [Out] stages that send to a subject.
type In struct {
	Server
	Subject  string `key:"subject" required:"true" doc:"Such as drone1.frames. * stands for any one word, and a last > for any more."`
	Group    string `key:"group" doc:"The workers of one group share the frames, and each frame goes to one that is idle. Without a group, this stage gets every frame."`
	InFlight int    `key:"in_flight" min:"1" max:"64" default:"1" doc:"How many frames a group's worker takes before it has finished with the first."`
	Follow   bool   `key:"follow" doc:"At the end of a file, wait for the next sender. A subject with a wildcard always does."`
}

// Spec implements [pipeline.Stage].
func (In) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "nats-in",
		Doc:  "Takes frames and results from other machines through a NATS server, with their first stamps and their camera model. Results without a picture come with a black one of 16x16.",
	}
}

// Validate checks what the tags cannot.
func (i In) Validate() error {
	err := errors.Join(i.check(), checkSubject(i.Subject, true))
	if len(i.Group) > maxSubject || strings.ContainsFunc(i.Group, isBlank) {
		err = errors.Join(err, pipeline.KeyErrorf("group", "a group's name has no spaces, and %d bytes at most", maxSubject))
	}
	if i.InFlight != 0 && i.Group == "" {
		err = errors.Join(err, pipeline.KeyErrorf("in_flight", "in_flight needs group"))
	}
	return err
}

// Open implements [pipeline.Source].
func (i In) Open(_ context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	slots := loneSlots
	if i.Group != "" {
		slots = max(i.InFlight, 1)
	}
	r, err := newReceiver(i.Server, i.Subject, i.Group, slots, env.Name, cmp.Or(env.Log, slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, err
	}
	r.peek, r.follow = env.ForPlan, i.Follow || strings.ContainsAny(i.Subject, "*>")
	r.strict = !r.follow
	go r.run(r.serve)
	return &reader{receiver: r, atWork: map[*frame.Frame]*delivery{}}, nil
}

type reader struct {
	*receiver
	decoder decoder
	clock   clock
	next    *frame.Frame // held back while a new plan is announced

	mu     sync.Mutex
	atWork map[*frame.Frame]*delivery
}

func (r *reader) Read(ctx context.Context) (*frame.Frame, error) {
	for r.next == nil {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-r.life.Done():
			return nil, context.Cause(r.life)
		case <-r.ended:
			return nil, io.EOF
		case d := <-r.deliveries:
			if r.take(d) {
				return nil, pipeline.ErrNewInfo
			}
		}
	}
	f := r.next
	r.next = nil
	return f, nil
}

func (r *reader) take(d *delivery) (changed bool) {
	f, changed, err := r.decoder.decode(&d.letter, d.ack == "")
	if err != nil {
		r.reject(d, err)
		return false
	}
	r.clock.stamp(f, d.captured, r.decoder.stream.FPS)
	r.next, d.letter = f, letter{}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.atWork[f] = d
	return changed
}

// Acknowledge implements [pipeline.Acknowledger].
func (r *reader) Acknowledge(f *frame.Frame, done bool) {
	r.mu.Lock()
	d := r.atWork[f]
	delete(r.atWork, f)
	r.mu.Unlock()
	if d != nil {
		r.settle(d, done && !r.peek)
	}
}

func (r *reader) Info() pipeline.SourceInfo {
	s := r.decoder.stream
	info := pipeline.SourceInfo{
		Live: s.Live, FPS: s.FPS, StandIn: s.StandIn, NoReopen: true, Relays: true, Copies: 1,
		Notes: []string{"each frame is copied out of its message"},
		View:  func(frame.Format) (frame.View, []string, error) { return s.View, nil, nil },
	}
	switch r.decoder.kind {
	case JPEG:
		info.Notes = []string{"each frame is decoded on the CPU, and copied"}
	case ResultsOnly:
		info.Copies, info.Notes = 0, []string{"only results come, so the picture is a black placeholder"}
	}
	if s.Live {
		info.Clock = "the sender's, less the link's shortest delay"
	}
	return info
}

func (r *reader) Progress() pipeline.Progress {
	return pipeline.Progress{DriverDropped: r.dropped.Load()}
}

func (r *reader) Close() error {
	if r.next != nil {
		r.next.Release()
	}
	r.close()
	return nil
}

// clock gives rising times to frames that may come out of order, or from several senders.
type clock struct {
	started bool
	time    time.Duration
	// The furthest that the frames have got.
	captured time.Time
	origin   frame.Origin
}

// stamp takes the zero time for a file's frame, which keeps the spacing that it has in the file.
func (c *clock) stamp(f *frame.Frame, captured time.Time, fps float64) {
	const longestStep = 24 * time.Hour
	var step time.Duration
	switch o := f.Origin; {
	case !captured.IsZero():
		if !c.captured.IsZero() {
			step = captured.Sub(c.captured)
		}
		if step >= 0 {
			c.captured = captured
		}
	case o.Time > c.origin.Time || !c.started:
		step, c.origin = o.Time-c.origin.Time, o
	case o.Captured.After(c.origin.Captured): // the next file
		step, c.origin = time.Duration(float64(time.Second)/max(cmp.Or(fps, 30), 0.001)), o
	}
	if c.started {
		step = max(step, time.Microsecond)
	}
	c.started, c.time = true, c.time+min(max(step, 0), longestStep)
	if f.Time, f.Captured = c.time, captured; captured.IsZero() {
		f.Captured = time.Now()
	}
}
