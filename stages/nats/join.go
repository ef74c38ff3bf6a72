package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

const (
	liveDeadline = 500 * time.Millisecond
	// fileQueue is how far a file may run ahead of its oldest open frame, and so how many workers it can keep busy.
	fileQueue = 32
	maxQueue  = 256
)

// Join passes its input on in order, with the results that workers on other machines have found in it.
type Join struct {
	Server
	Subject  string        `key:"subject" required:"true" doc:"Where the workers send their results, such as drone1.answers."`
	Deadline time.Duration `key:"deadline" min:"1ms" max:"1h" default:"500ms behind a live source, none behind a file" doc:"After this long a frame goes on without an answer. It counts from a live frame's capture, and from a file's frame's turn."`
}

// Spec implements [pipeline.Stage].
func (Join) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "nats-join", Outward: true,
		Doc: "Passes its input on in order, with the results that workers send back for each frame through a NATS server.",
	}
}

// Validate checks what the tags cannot.
func (j Join) Validate() error { return errors.Join(j.check(), checkSubject(j.Subject, true)) }

// Plan implements [pipeline.Operator].
func (j Join) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	live, deadline, queue, note := in[0].Live, j.Deadline, fileQueue, "every frame waits for its answer"
	if live {
		// Every frame of a deadline's time may be waiting; the rest is for a camera's jitter.
		deadline = cmp.Or(deadline, liveDeadline)
		queue = int(min(math.Ceil(1.25*deadline.Seconds()*cmp.Or(in[0].FPS, 60))+2, maxQueue))
	}
	if deadline > 0 {
		note = fmt.Sprintf("a frame waits up to %v for its answer", deadline)
	}
	start := func(env *pipeline.Env) (pipeline.Worker, error) {
		a, err := pipeline.Keep(env, func() (*answers, error) { return j.open(env) })
		if err != nil {
			return nil, err
		}
		if a.env.Store(env); !live { // the first answer must not come before there is a place for it
			select {
			case <-a.placed:
			case <-a.life.Done():
			case <-env.Stopping().Done():
			case <-time.After(2 * time.Second):
			}
		}
		return &joiner{answers: a, live: live, deadline: deadline, patience: afterGrace(env.Stopping()), timer: time.NewTimer(0)}, nil
	}
	return pipeline.Contract{
		Access: pipeline.Untouched, Passes: true, Blocks: true, Inputs: []pipeline.Needs{{Queue: queue}},
		Notes: []string{note}, Work: pipeline.WorkFunc(start),
	}, nil
}

type joiner struct {
	*answers
	live     bool
	deadline time.Duration
	patience context.Context
	timer    *time.Timer
	// When the last live frame was taken, and when it was let go.
	captured, left time.Time
}

func (w *joiner) Process(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
	id, wait := identify(in[0].Provenance()), cmp.Or(w.deadline, remind)
	if w.live {
		wait -= time.Since(in[0].Captured)
	}
	w.timer.Reset(wait)
	for over := false; !w.take(id, &out.Results, over); {
		select {
		case <-w.arrived:
		case <-ctx.Done():
			return ctx.Err()
		case <-w.life.Done():
			w.reported = true
			return context.Cause(w.life)
		case <-w.patience.Done():
			over = true
		case <-w.timer.C:
			if over = w.deadline > 0; !over {
				w.log.Warn(fmt.Sprintf("frame %d is still waiting for its answer; if no worker will send one, set a deadline", id.seq))
				w.timer.Reset(remind)
			}
		}
	}
	if w.live {
		return w.pace(ctx, in[0].Captured)
	}
	return nil
}

// pace lets the frames behind a slow answer catch up gently. In a burst, the next queue would drop them.
func (w *joiner) pace(ctx context.Context, captured time.Time) error {
	wait := min(time.Until(w.left.Add(captured.Sub(w.captured)/4*3)), time.Until(captured.Add(w.deadline)))
	if !w.left.IsZero() && wait > 0 {
		w.timer.Reset(wait)
		select {
		case <-w.timer.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	w.captured, w.left = captured, time.Now()
	return nil
}

func (w *joiner) Close() error {
	w.timer.Stop()
	return nil
}
