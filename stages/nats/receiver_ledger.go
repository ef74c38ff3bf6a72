package nats

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/eglpipe/eglpipe/internal/wake"
)

// ledger has the frames of files that a receiver has taken. It outlasts a connection, and keeps
// the graph's threads off the network.
type ledger struct {
	streams   atomic.Pointer[streams]
	settled   chan struct{}
	reporting sync.Mutex

	mu       sync.Mutex
	open     map[*delivery]bool
	verdicts []verdict // that the server has yet to hear
}

type verdict struct {
	ack    string
	done   bool
	stored uint64
	pieces []uint64
}

func (l *ledger) enter(d *delivery) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open[d] = true
}

func (l *ledger) settle(d *delivery, done bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[d] {
		delete(l.open, d)
		l.verdicts = append(l.verdicts, verdict{d.ack, done, d.stored, d.pieces})
		wake.Up(l.settled)
	}
}

// abandon gives up the frames that never entered the graph.
func (l *ledger) abandon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for d := range l.open {
		l.verdicts = append(l.verdicts, verdict{ack: d.ack})
	}
	clear(l.open)
}

// keepLedger tells the server what is done, and that the rest is still being worked on.
func (r *receiver) keepLedger(s *session) {
	beat := time.NewTicker(ackWait / 4)
	defer beat.Stop()
	for r.report(s); ; r.report(s) {
		select {
		case <-s.Done():
			return
		case <-r.ledger.settled:
		case <-beat.C:
			for _, ack := range r.ledger.working() {
				_ = s.conn.Publish(ack, []byte("+WPI")) // it fails only with the connection
			}
		}
	}
}

func (l *ledger) working() (acks []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for d := range l.open {
		acks = append(acks, d.ack)
	}
	return acks
}

// report sends the verdicts. One that is lost makes the frame come again.
func (r *receiver) report(s *session) {
	l := &r.ledger
	l.reporting.Lock()
	defer l.reporting.Unlock()
	l.mu.Lock()
	verdicts := l.verdicts
	l.verdicts = nil
	l.mu.Unlock()
	for _, v := range verdicts {
		switch {
		case !v.done:
			_ = s.conn.Publish(v.ack, []byte("-NAK"))
		case len(v.pieces) == 0:
			_ = s.conn.Publish(v.ack, []byte("+ACK"))
		default:
			if _, err := s.conn.Request(v.ack, []byte("+ACK"), ackWait/4); err == nil {
				l.streams.Load().removePieces(s, v)
			}
		}
	}
}

// removePieces does so if this was the last receiver of the frame, whose head has then gone.
func (st *streams) removePieces(s *session, v verdict) {
	if _, err := st.frames.GetMsg(s, v.stored); errors.Is(err, jetstream.ErrMsgNotFound) {
		for _, piece := range v.pieces {
			_ = st.extras.DeleteMsg(s, piece) // or else it expires
		}
	}
}
