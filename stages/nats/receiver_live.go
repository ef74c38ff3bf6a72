package nats

import (
	"errors"
	"strings"
	"time"

	gonats "github.com/nats-io/nats.go"
)

const (
	// maxLag is how much later than usual messages may come. A server buffers 64 MB for a slow
	// receiver, and only a new connection is rid of that.
	maxLag = time.Second
	// maxWait is how long a message may wait here while a newer one does too.
	maxWait    = 100 * time.Millisecond
	maxWaiting = 16
	maxSenders = 256
	maxGap     = 1 << 24 // a larger one comes of a damaged head
)

var errLagging = errors.New("messages come faster than the link carries them, so those in the server are dropped")

// senders has what a receiver knows of each.
type senders map[uint64]*peer

type peer struct {
	next uint64
	// zero is where the sender's clock starts on ours, by its quickest message.
	zero, heard time.Time
	over        *session
}

// hear dates a live message, and returns how late it is and how many were missed before it.
func (m senders) hear(s *session, d *delivery, now time.Time) (lag time.Duration, missed uint64) {
	p, zero := m[d.sender], now.Add(-d.sent)
	if p == nil {
		if len(m) == maxSenders {
			clear(m)
		}
		p = &peer{next: d.number}
		m[d.sender] = p
	}
	// The allowance of a thousandth is more than two clocks drift apart.
	if p.zero = p.zero.Add(now.Sub(p.heard) / 1000); p.over != s || zero.Before(p.zero) {
		p.zero = zero
	}
	if gap := d.number - p.next; gap < maxGap {
		missed = gap
	}
	p.next = d.number + 1
	p.heard, p.over, lag = now, s, zero.Sub(p.zero)
	d.captured = now.Add(-min(lag, time.Hour) - min(max(d.sent-d.head.captured, 0), time.Hour))
	return lag, missed
}

type arrival struct {
	*delivery
	reply string
	at    time.Time
}

// listen takes every message, and drops the oldest when the graph or the link is behind.
func (r *receiver) listen(s *session) error {
	waiting := make(chan arrival, maxWaiting)
	_, err := s.conn.Subscribe(r.subject, func(m *gonats.Msg) {
		a, ok := r.arrive(s, m, nil)
		for ok {
			select {
			case waiting <- a:
				return
			default:
			}
			select {
			case <-waiting:
				r.dropped.Add(1)
			default:
			}
		}
	})
	for err == nil {
		select {
		case <-s.Done():
			r.dropped.Add(uint64(len(waiting)))
			return nil
		case a := <-waiting:
			if len(waiting) > 0 && time.Since(a.at) > maxWait {
				r.dropped.Add(1)
			} else {
				r.complete(s, a)
			}
		}
	}
	return err
}

// takeTurns is in the queue group only while it has a free slot, and for one message at a time.
// So the server's random choice is among idle workers.
func (r *receiver) takeTurns(s *session) error {
	for reserve(s, r.liveSlots) {
		var m *gonats.Msg
		turn, err := s.conn.QueueSubscribeSync(r.subject, r.group)
		if err == nil {
			err = turn.AutoUnsubscribe(1)
		}
		if err == nil {
			m, err = turn.NextMsgWithContext(s)
		}
		if err != nil {
			<-r.liveSlots
			return err
		}
		if a, ok := r.arrive(s, m, r.liveSlots); ok {
			r.complete(s, a)
		}
	}
	return nil
}

func (r *receiver) arrive(s *session, m *gonats.Msg, slot chan struct{}) (a arrival, ok bool) {
	l, err := readLetter(m.Data)
	a = arrival{&delivery{letter: l, slot: slot}, m.Reply, time.Now()}
	if err != nil {
		r.reject(a.delivery, err)
		return a, false
	}
	r.hearing.Lock()
	lag, missed := r.senders.hear(s, a.delivery, a.at)
	r.hearing.Unlock()
	if slot != nil { // the others have gone to other workers, and none can pile up
		return a, true
	}
	if r.dropped.Add(missed); lag > maxLag {
		r.dropped.Add(1)
		s.end(errLagging)
	}
	return a, lag <= maxLag
}

func (r *receiver) complete(s *session, a arrival) {
	if err := fetchPieces(s, a); err != nil {
		r.reject(a.delivery, err)
	} else {
		r.deliver(s, a.delivery)
	}
}

func fetchPieces(s *session, a arrival) error {
	if !a.parted {
		return nil
	}
	if !strings.HasPrefix(a.reply, gonats.InboxPrefix) {
		return errors.New("it does not say where its pieces are")
	}
	inbox, err := s.ask(a.reply, nil)
	if err != nil {
		return err
	}
	defer inbox.close()
	for err == nil && !a.whole() {
		m, lost := inbox.next(silence)
		if lost != nil || len(m.Data) == 0 {
			return errors.New("its pieces did not come in time; if the link is slow, send jpeg or a smaller size")
		}
		err = a.add(m.Data)
	}
	return err
}
