package nats

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	gonats "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// ackWait is how long a dead worker keeps its frames from the others.
	ackWait = 4 * time.Second
	poll    = 250 * time.Millisecond
	// How long frames are kept for a receiver that has died, and for a group whose workers all have.
	loneAbsence, groupAbsence = time.Minute, time.Hour
)

var errForgotten = errors.New("the server has forgotten this receiver, so a file's frames may be lost; it keeps them for a minute, if its store lasts")

// course is a receiver's way through files, over all its connections. Only takeFiles changes it.
type course struct {
	latest  time.Time // when the server stored the newest frame that has come
	trouble complaint
}

func (r *receiver) consumer() jetstream.ConsumerConfig {
	c := jetstream.ConsumerConfig{
		Durable: fmt.Sprintf("receiver-%x", r.id), Description: "a receiver of " + r.subject, InactiveThreshold: loneAbsence,
		FilterSubject: framesPrefix + r.subject, AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait,
	}
	if r.peek {
		c.Durable = peekPrefix + c.Durable
	}
	if r.group != "" {
		sum := sha256.Sum256([]byte(r.group + " " + r.subject))
		c.Durable, c.Description, c.InactiveThreshold = fmt.Sprintf("group-%x", sum[:8]), "group "+r.group, groupAbsence
	}
	return c
}

func (r *receiver) takeFiles(s *session) {
	for {
		err, wait := r.pull(s), poll
		switch {
		case s.Err() != nil || r.leaving.Err() != nil:
			return
		case lacksJetStream(err) && r.course.latest.IsZero():
			wait = silence // live frames need none, and a file's sender says what is wrong
		case errors.Is(err, jetstream.ErrConsumerNotFound):
			wait = 0
		case errors.Is(err, context.DeadlineExceeded) && s.conn.LastError() != nil:
			r.log.Info("this user may not use JetStream, so it gets only live frames")
			r.place()
			return
		case err != nil:
			r.course.trouble.raise(r.log, "files' frames cannot be taken from JetStream: %v", err)
		default:
			return
		}
		if r.place(); !pause(s, wait) {
			return
		}
	}
}

// pull asks for one frame for each free slot, until a file is done.
func (r *receiver) pull(s *session) error {
	r.pulling.Lock()
	defer r.pulling.Unlock()
	ctx, cancel := either(s, r.leaving)
	defer cancel()
	st, err := openStreams(ctx, s.js)
	if err != nil {
		return err
	}
	config := r.consumer()
	c, err := st.frames.Consumer(ctx, config.Durable)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		if r.group == "" && !r.course.latest.IsZero() {
			if r.strict {
				r.end(errForgotten)
				return err
			}
			r.course.trouble.raise(r.log, "%v", errForgotten)
		}
		c, err = st.frames.CreateOrUpdateConsumer(ctx, config)
	}
	if err != nil {
		return err
	}
	r.ledger.streams.Store(&st)
	prime(ctx, s, c.CachedInfo())
	r.place()
	for reserve(ctx, r.fileSlots) {
		m := next(s, config.Durable) // which is let run out, or its frame would be nobody's for ackWait
		if m != nil && m.Reply != "" {
			r.unpack(s, st, m)
			continue
		}
		<-r.fileSlots
		mayEnd := !r.follow && !r.course.latest.IsZero()
		if expired := m != nil && m.Header.Get("Status") == "408"; expired && !mayEnd {
			continue
		}
		info, err := c.Info(ctx)
		if err != nil {
			return err
		}
		if mayEnd && info.NumPending == 0 && info.NumAckPending == 0 && r.hasEnded(ctx, st) {
			r.finish()
			return nil
		}
	}
	return nil
}

// prime gives a new consumer something to acknowledge. When nats-server 2.9.10 starts, it passes
// over a consumer that has acknowledged nothing, and may remove frames that others still need.
func prime(ctx context.Context, s *session, c *jetstream.ConsumerInfo) {
	if c.Delivered.Consumer == 0 && c.NumPending == 0 {
		subject := strings.NewReplacer("*", "_", ">", "_").Replace(c.Config.FilterSubject)
		// If the subject is full, there are frames to acknowledge.
		_, _ = s.js.Publish(ctx, subject, []byte(primer), jetstream.WithMsgID(fmt.Sprint(c.Name, c.Created.UnixNano())))
	}
}

// next gives a frame, the server's reason for sending none, or nil. The client's own Fetch gives
// up after a second, and so would lose every frame that a slow link takes longer over.
func next(s *session, consumer string) *gonats.Msg {
	inbox, err := s.ask("$JS.API.CONSUMER.MSG.NEXT."+framesStream+"."+consumer, fmt.Appendf(nil, `{"batch":1,"expires":%d}`, poll))
	if err != nil {
		return nil
	}
	defer inbox.close()
	m, err := inbox.next(2 * poll)
	if errors.Is(err, context.DeadlineExceeded) && s.flush(2*silence) == nil { // which returns behind a frame that is on its way
		m, _ = inbox.next(retry)
	}
	return m
}

// hasEnded reports whether a sender's file has ended since the last frame that came here. An
// earlier run's mark is older than that frame.
func (r *receiver) hasEnded(ctx context.Context, st streams) bool {
	mark, err := st.extras.GetLastMsgForSubject(ctx, endsPrefix+r.subject)
	return err == nil && !mark.Time.Before(r.course.latest)
}

func (r *receiver) unpack(s *session, st streams, m *gonats.Msg) {
	d := &delivery{slot: r.fileSlots, ack: m.Reply}
	r.ledger.enter(d)
	if string(m.Data) == primer {
		r.settle(d, true)
		return
	}
	meta, err := m.Metadata()
	if err == nil {
		if d.stored = meta.Sequence.Stream; meta.Timestamp.After(r.course.latest) {
			r.course.latest = meta.Timestamp
		}
		d.letter, err = readLetter(m.Data)
	}
	for i := 0; err == nil && !d.whole(); i++ {
		piece, lost := st.extras.GetLastMsgForSubject(s, d.piece(i))
		if errors.Is(lost, jetstream.ErrMsgNotFound) {
			err = errors.New("the server lacks a piece of it")
		} else if lost != nil {
			r.settle(d, false)
			return
		} else {
			d.pieces, err = append(d.pieces, piece.Sequence), d.add(piece.Data)
		}
	}
	if err != nil {
		r.reject(d, err)
	} else {
		r.deliver(s, d)
	}
}

// leave gives back what is not done, and removes the consumer unless a group may still need it.
func (r *receiver) leave(s *session) {
	r.pulling.Lock()
	defer r.pulling.Unlock()
	r.ledger.abandon()
	r.report(s)
	st := r.ledger.streams.Load()
	if st == nil {
		return
	}
	name := r.consumer().Durable
	if r.group != "" {
		c, err := st.frames.Consumer(s, name)
		if err != nil {
			return
		}
		info := c.CachedInfo()
		unused := info.Delivered.Consumer <= 1 && r.course.latest.IsZero() && info.NumWaiting == 0
		if info.NumPending > 0 || info.NumAckPending > 0 || !unused && !isClosed(r.ended) {
			return
		}
	}
	_ = st.frames.DeleteConsumer(s, name) // or else the server does, later
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
