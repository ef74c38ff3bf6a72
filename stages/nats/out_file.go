package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	gonats "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

const (
	// rollCall is how often a sender makes sure that it has receivers: the server keeps nothing without.
	// Small frames go so fast that their count must bring one about too.
	rollCall, rollCallFrames = 500 * time.Millisecond, 16
	retry                    = 20 * time.Millisecond
	// grace is how long a file's frames are still waited for once the run has been stopped.
	grace = time.Second
)

var errUnheard = errors.New("too few are listening")

// store puts a file's frames into JetStream, on the stage's own thread.
type store struct {
	*sender
	opened    *session // for which streams is
	streams   streams
	receivers []string
	called    time.Time // the last roll call that found enough
	calledAt  uint64    // the sender's count then
	started   bool      // a frame has been stored
	pieces    int       // that have been stored of the present frame
	ending    bool      // the latest plan is a file's
	failed    bool      // Process has returned an error
	furthest  time.Time // the latest capture of the frames that have been stored

	patience  context.Context // ends a while after the run is stopped
	impatient context.Context // the Stopping that it follows
	waits     complaint
}

// put returns once the server has the frame. It tries again through any outage.
func (st *store) put(ctx context.Context, p *parcel, origin frame.Origin) error {
	if stopping := st.env.Load().Stopping(); stopping != st.impatient {
		st.impatient, st.patience = stopping, afterGrace(stopping)
	}
	waiting, cancel := either(ctx, st.patience)
	defer cancel()
	st.pieces = 0
	for start := time.Now(); ; {
		err := st.try(waiting, p)
		switch _, final := errors.AsType[*pipeline.KeyError](err); {
		case err == nil:
			if st.started = true; origin.Captured.After(st.furthest) {
				st.furthest = origin.Captured
			}
			return nil
		case errors.Is(err, errUnheard) && st.started && origin.Source != "" && !origin.Captured.After(st.furthest):
			// A worker has been given a frame again, and the join has ended with the first answer.
			st.drop("no_receiver")
			return nil
		case final:
			return err
		case st.failure() != nil:
			return st.failure()
		case time.Since(start) > 2*time.Second && waiting.Err() == nil:
			start = time.Now()
			st.waits.raise(st.log, "a frame is waiting: %v", err)
		}
		if !pause(waiting, retry) {
			return cmp.Or(ctx.Err(), st.abandon(origin, err))
		}
	}
}

// abandon fails for a frame of another run, since to go on would tell a nats-in that it is done.
func (st *store) abandon(origin frame.Origin, cause error) error {
	if origin.Source != "" {
		return fmt.Errorf("the run was stopped before a frame could be sent on: %w", cause)
	}
	st.drop("stopped")
	return nil
}

func afterGrace(stopping context.Context) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	context.AfterFunc(stopping, func() { time.AfterFunc(grace, cancel) })
	return ctx
}

func (st *store) try(ctx context.Context, p *parcel) error {
	s := st.session()
	if s == nil {
		return errors.New("there is no connection")
	}
	ctx, cancel := either(ctx, s)
	defer cancel()
	if err := st.prepare(ctx, s); err != nil {
		return explain(s, err)
	}
	data := st.seal(p, s.pieceSize())
	if p.parted {
		for i, piece := range slices.Collect(slices.Chunk(p.data[headSize:], s.pieceSize())) {
			if i < st.pieces {
				continue
			}
			if _, err := s.js.Publish(ctx, p.piece(i), piece); err != nil {
				st.opened = nil
				return explain(s, err)
			}
			st.pieces++
		}
	}
	_, err := s.js.Publish(ctx, framesPrefix+st.Subject, data, jetstream.WithMsgID(p.name()))
	if err != nil && strings.Contains(err.Error(), "maximum messages per subject") {
		return fmt.Errorf("the receivers are behind: %s", strings.Join(st.receivers, ", "))
	} else if err != nil {
		st.opened = nil
	}
	return explain(s, err)
}

func (st *store) prepare(ctx context.Context, s *session) (err error) {
	if st.opened != s {
		if st.streams, err = openStreams(ctx, s.js); lacksJetStream(err) && !st.started {
			return pipeline.KeyErrorf("url", "a file's frames need JetStream, which this server lacks; start nats-server with -js, or give the source realtime: true to send them as live ones")
		} else if err != nil {
			return err
		}
		st.opened, st.called, st.pieces = s, time.Time{}, 0
	}
	if time.Since(st.called) < rollCall && st.count < st.calledAt+rollCallFrames {
		return nil
	}
	list := st.streams.frames.ListConsumers(ctx)
	st.receivers = st.receivers[:0]
	for c := range list.Info() {
		if matches(c.Config.FilterSubject, framesPrefix+st.Subject) && !strings.HasPrefix(c.Name, peekPrefix) {
			st.receivers = append(st.receivers, fmt.Sprintf("%s (consumer %s) has %d to do", c.Config.Description, c.Name, c.NumPending+uint64(c.NumAckPending)))
		}
	}
	want := 1
	if st.WaitFor != nil && !st.started {
		want = *st.WaitFor
	}
	if err := list.Err(); err != nil {
		st.opened = nil
		return err
	} else if len(st.receivers) < want {
		pause(ctx, 4*retry)
		return fmt.Errorf("%w: %s has %d of %d receivers", errUnheard, st.Subject, len(st.receivers), want)
	}
	st.called, st.calledAt = time.Now(), st.count
	return nil
}

// explain makes those errors final that only the server's operator can cure.
func explain(s *session, err error) error {
	if err == nil {
		return nil
	}
	if denied := s.conn.LastError(); errors.Is(denied, gonats.ErrPermissionViolation) {
		return pipeline.KeyErrorf("url", "%w; a file's frames need the permission for $JS.API.> and %s.>", denied, reserved)
	}
	if api, ok := errors.AsType[*jetstream.APIError](err); ok && (api.Code == 400 || strings.Contains(api.Description, "resource")) {
		return pipeline.KeyErrorf("url", "JetStream refuses the frames (%w); check its limits and its disk, or send less", err)
	}
	return err
}

// markEnd lets receivers end once they have dealt with all that came before.
func (st *store) markEnd() {
	if !st.ending || !st.started || st.failed || st.env.Load().Stopping().Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(st.life, silence)
	defer cancel()
	for ok := true; ok; ok = pause(ctx, retry) {
		if s := st.session(); s != nil {
			if _, err := s.js.Publish(ctx, endsPrefix+st.Subject, nil); err == nil {
				return
			}
		}
	}
	st.log.Warn("the server could not be told that the file has ended, so its receivers will go on waiting")
}
