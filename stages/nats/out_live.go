package nats

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	gonats "github.com/nats-io/nats.go"

	"github.com/eglpipe/eglpipe/internal/wake"
)

const (
	// backlog is how much of the link's time the frames that wait for it may take.
	backlog                = 200 * time.Millisecond
	firstBudget, maxBudget = 64 << 10, 16 << 20
	// A parted message stays on offer until this many have followed it, or this many bytes.
	maxOffers, maxOffered = 32, 64 << 20
)

// outbox sends live messages in batches, each once the server has had the one before. So
// frames wait here, where old ones can be dropped, and not in a socket's buffer.
type outbox struct {
	*sender
	posted, progress chan struct{}

	mu      sync.Mutex
	waiting []*parcel
	budget  int // the bytes that may wait
	sending bool
	offers  []*parcel // whose heads have gone
}

func (o *outbox) init(s *sender) {
	o.sender, o.budget, o.posted, o.progress = s, firstBudget, make(chan struct{}, 1), make(chan struct{}, 1)
}

// isDown is false during the first attempt, so that a run's first frames are not lost.
func (o *outbox) isDown() bool {
	select {
	case <-o.tried:
		return o.session() == nil
	default:
		return false
	}
}

func (o *outbox) post(p *parcel) {
	p.readers.Add(1)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.waiting = append(o.waiting, p)
	for len(o.waiting) > 1 && bytesOf(o.waiting) > o.budget {
		o.discard(&o.waiting, "link_slow")
	}
	wake.Up(o.posted)
}

func bytesOf(list []*parcel) (total int) {
	for _, p := range list {
		total += len(p.data)
	}
	return total
}

// discard ends the oldest of a list.
func (o *outbox) discard(list *[]*parcel, reason string) {
	p := (*list)[0]
	if *list = slices.Delete(*list, 0, 1); !p.claimed {
		o.drop(reason)
	}
	o.release(p)
}

func (o *outbox) serve(s *session) error {
	inbox := s.conn.NewInbox() + "."
	if _, err := s.conn.Subscribe(inbox+"*", func(m *gonats.Msg) { o.answer(s, m, strings.TrimPrefix(m.Subject, inbox)) }); err != nil {
		return err
	}
	start := time.Now()
	if err := s.flush(silence); err != nil {
		return err
	}
	roundTrip := time.Since(start)
	o.mu.Lock()
	for len(o.waiting) > 0 && time.Since(o.epoch)-o.waiting[0].captured > time.Second {
		o.discard(&o.waiting, "link_down")
	}
	o.mu.Unlock()
	for batch := []*parcel(nil); ; {
		select {
		case <-s.Done():
			return nil
		case <-o.posted:
		}
		o.mu.Lock()
		batch, o.waiting, o.sending = o.waiting, batch[:0], true
		o.mu.Unlock()
		start := time.Now()
		sent, err := o.send(s, batch, inbox)
		o.mu.Lock()
		if o.sending = false; sent > 0 {
			o.budget = int(min(float64(sent)*(backlog+2*roundTrip).Seconds()/time.Since(start).Seconds(), maxBudget))
		}
		for _, p := range batch {
			if err != nil && !p.claimed {
				p.claimed = true
				o.drop("link_down")
			}
			o.release(p)
		}
		o.mu.Unlock()
		if wake.Up(o.progress); err != nil {
			return err
		}
	}
}

func (o *outbox) send(s *session, batch []*parcel, inbox string) (bytes int, err error) {
	for _, p := range batch {
		data := o.seal(p, s.pieceSize())
		if bytes += len(p.data); p.parted {
			o.offer(p)
		}
		if err := s.conn.PublishRequest(o.Subject, inbox+strconv.FormatUint(p.number, 10), data); err != nil {
			return 0, err
		}
	}
	return bytes, s.flush(2 * silence)
}

func (o *outbox) offer(p *parcel) {
	p.readers.Add(1)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.offers = append(o.offers, p)
	for len(o.offers) > maxOffers || len(o.offers) > 2 && bytesOf(o.offers) > maxOffered {
		o.discard(&o.offers, "link_slow")
	}
}

// answer takes the replies to a head: the server's, that nobody listens, or a receiver's request
// for the pieces. Those go to that receiver alone, so that a group does not scatter them.
func (o *outbox) answer(s *session, m *gonats.Msg, number string) {
	defer wake.Up(o.progress)
	n, err := strconv.ParseUint(number, 10, 64)
	if err != nil {
		return
	}
	p := o.claim(n)
	if p != nil {
		defer o.release(p)
	}
	switch {
	case m.Header.Get("Status") == "503":
		o.drop("no_receiver")
	case !strings.HasPrefix(m.Reply, gonats.InboxPrefix): // nobody may have this client publish elsewhere
	case p == nil:
		_ = m.Respond(nil) // it is gone; the session learns of its own failures
	default:
		for piece := range slices.Chunk(p.data[headSize:], s.pieceSize()) {
			if m.Respond(piece) != nil {
				return
			}
		}
	}
}

func (o *outbox) claim(number uint64) *parcel {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.offers {
		if p.number == number {
			p.claimed = true
			p.readers.Add(1)
			return p
		}
	}
	return nil
}

// drain gives the last frames a moment to leave, and a refusal a moment to come.
func (o *outbox) drain() {
	ctx, cancel := context.WithTimeout(o.life, lastCall)
	defer cancel()
	select {
	case <-o.tried:
	case <-ctx.Done():
	}
	for o.session() != nil && ctx.Err() == nil && o.isBusy() {
		select {
		case <-o.progress:
		case <-ctx.Done():
		}
	}
	o.mu.Lock()
	offered := len(o.offers) > 0
	o.mu.Unlock()
	if s := o.session(); s != nil && offered && pause(ctx, backlog/2) { // for other receivers to ask too
		stop := context.AfterFunc(ctx, func() { s.end(nil) })
		defer stop()
		_ = s.flush(lastCall) // the receiver counts a frame whose pieces do not come
	}
}

func (o *outbox) isBusy() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.sending || len(o.waiting) > 0 || len(o.offers) > 0 && !o.offers[len(o.offers)-1].claimed
}

// clear counts what is left at the end.
func (o *outbox) clear() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.waiting) > 0 {
		o.discard(&o.waiting, "link_down")
	}
	for len(o.offers) > 0 {
		o.discard(&o.offers, "link_slow")
	}
}
