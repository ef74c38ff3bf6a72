package nats

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// receiver takes a subject's messages, both live ones and those of files.
type receiver struct {
	*link
	subject, group string
	id             uint64
	peek           bool // it must take nothing from other receivers
	follow         bool // the end of a file is not its end
	strict         bool // it fails if it may have missed a file's frames

	// Each slot is a message that may be at work. Live ones need them only in a group.
	liveSlots, fileSlots chan struct{}
	deliveries           chan *delivery
	ended                chan struct{} // closed once a file is done
	placed               chan struct{} // closed once files' frames would be kept for it, or never can be
	finish, place        func()
	leaving              context.Context // ends when it must ask for no more
	stop                 context.CancelFunc

	dropped  atomic.Uint64
	damaged  complaint
	rejected func()     // if set, it is told of each damaged message
	pulling  sync.Mutex // held while a request for a file's frame may be open
	ledger   ledger
	course   course
	hearing  sync.Mutex // guards senders
	senders  senders
}

// delivery is a whole message, which its taker must settle.
type delivery struct {
	letter
	captured time.Time     // on this machine's clock, if it is live
	slot     chan struct{} // that it has taken, if any
	ack      string        // the subject that acknowledges it, if it is a file's
	stored   uint64        // its number in the stream
	pieces   []uint64      // theirs
}

func newReceiver(s Server, subject, group string, slots int, name string, log *slog.Logger) (*receiver, error) {
	l, err := newLink(s, name, log)
	if err != nil {
		return nil, err
	}
	r := &receiver{
		link: l, subject: subject, group: group, id: rand.Uint64(), liveSlots: make(chan struct{}, slots), fileSlots: make(chan struct{}, slots),
		deliveries: make(chan *delivery), ended: make(chan struct{}), placed: make(chan struct{}), senders: senders{},
	}
	r.finish, r.place = sync.OnceFunc(func() { close(r.ended) }), sync.OnceFunc(func() { close(r.placed) })
	r.leaving, r.stop = context.WithCancel(l.life)
	r.ledger.open, r.ledger.settled = map[*delivery]bool{}, make(chan struct{}, 1)
	return r, nil
}

func (r *receiver) serve(s *session) error {
	var jobs sync.WaitGroup
	jobs.Go(func() { r.takeFiles(s) })
	jobs.Go(func() { r.keepLedger(s) })
	if r.group != "" && !r.peek {
		s.end(r.takeTurns(s))
	} else {
		s.end(r.listen(s))
	}
	jobs.Wait()
	return nil
}

// reserve waits for a slot.
func reserve(ctx context.Context, slots chan struct{}) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (r *receiver) deliver(s *session, d *delivery) {
	select {
	case r.deliveries <- d:
	case <-r.leaving.Done():
		r.settle(d, false)
	case <-s.Done():
		if r.settle(d, false); d.ack == "" && r.life.Err() == nil {
			r.dropped.Add(1)
		}
	}
}

// settle never waits. A file's frame that is not done goes to another worker.
func (r *receiver) settle(d *delivery, done bool) {
	if d.ack != "" {
		r.ledger.settle(d, done)
	}
	if d.slot != nil {
		<-d.slot
	}
}

func (r *receiver) reject(d *delivery, cause error) {
	if r.dropped.Add(1); r.rejected != nil {
		r.rejected()
	}
	r.damaged.raise(r.log, "a message is dropped: %v", cause)
	r.settle(d, true)
}

func (r *receiver) close() {
	r.stop()
	if s := r.session(); s != nil {
		late := time.AfterFunc(2*lastCall, func() { s.end(nil) })
		defer late.Stop()
		r.leave(s)
	}
	r.link.close()
}
