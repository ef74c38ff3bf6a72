package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/internal/unixsock"
	"github.com/eglpipe/eglpipe/stages/link/internal/wire"
)

// helloTime keeps a connection that says nothing from taking a subscriber's place.
const helloTime = 5 * time.Second

// subscriber is a publisher's record of one connection. Its hub's lock guards it.
type subscriber struct {
	hub     *hub
	conn    *unixsock.Conn
	scratch []byte

	window    int // 0 until it has said hello
	gpu, peek bool
	left      bool

	lane   lane // nil between plans
	ready  bool // the lane can carry frames
	number uint64
	loans  [wire.MaxLoans]loan
}

type loan struct {
	out     bool
	untaken bool // it has yet to be acquired from the EGLStream
	lane    lane
}

// lane carries the frames of one offer to one subscriber. Its calls need the hub's lock, and
// never wait.
type lane interface {
	onGPU() bool
	// carry takes a reference to the parcel over, until the loan is settled.
	carry(m wire.Message, p *parcel)
	settle(loan uint8)
	// close carries no more. Loans may still be settled.
	close()
}

// listen handles the connection's messages until it ends.
func (s *subscriber) listen() error {
	ctx, cancel := context.WithTimeout(context.Background(), helloTime)
	defer cancel()
	for buffer := make([]byte, 64); ; ctx = context.Background() {
		data, fd, err := s.conn.Receive(ctx, buffer)
		if err != nil {
			return err
		}
		unixsock.CloseFD(fd)
		m, err := wire.Parse(data)
		if err == nil {
			err = s.handle(&m)
		}
		if err != nil {
			return err
		}
	}
}

func (s *subscriber) handle(m *wire.Message) error {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	defer s.hub.wake()
	switch l := &s.loans[m.Loan]; {
	case m.Kind == wire.Hello && s.window == 0:
		s.window, s.gpu, s.peek = int(m.Window), m.GPU, m.Peek
		if s.hub.offer != nil {
			s.follow(s.hub.offer)
		}
	case m.Kind == wire.Ready && s.window > 0:
		if lane, ok := s.lane.(*streamLane); ok && lane.offer.epoch == m.Epoch {
			lane.answer()
		}
	case m.Kind == wire.Taken && l.untaken:
		l.untaken = false
	case m.Kind == wire.Return && l.out && !l.untaken:
		l.lane.settle(m.Loan)
	case m.Kind == wire.Leave && s.window > 0:
		s.left = true
	default:
		return fmt.Errorf("a message of kind %d is out of turn", m.Kind)
	}
	return nil
}

// follow opens the lane for an offer.
func (s *subscriber) follow(o *offer) {
	switch s.ready = false; {
	case s.left:
	case o.onGPU && s.gpu:
		s.lane = openStreamLane(s, o)
	default:
		s.lane, s.ready = openMemoryLane(s, o), true
	}
}

// counts reports whether a file's frames wait for this subscriber.
func (s *subscriber) counts() bool { return s.window > 0 && !s.peek && !s.left }

// behind reports whether closing its lane now would lose it a frame.
func (s *subscriber) behind() bool {
	return slices.ContainsFunc(s.loans[:], func(l loan) bool { return l.untaken && l.lane == s.lane })
}

func (s *subscriber) freeLoan() int {
	return slices.IndexFunc(s.loans[:s.window], func(l loan) bool { return !l.out })
}

func (s *subscriber) canTake() bool { return s.ready && !s.left && s.freeLoan() >= 0 }

func (s *subscriber) lend(p *parcel, number uint64) {
	i := s.freeLoan()
	s.number, s.loans[i] = number, loan{out: true, lane: s.lane, untaken: s.lane.onGPU()}
	m := wire.Message{Kind: wire.Lend, Loan: uint8(i), Frame: p.layout, Results: p.results}
	m.Frame.Number = number
	s.lane.carry(m, p.retain())
}

// send cuts off a subscriber that cannot be reached. One that keeps to the protocol has too
// few messages waiting to fill its socket, unless it sleeps through hundreds of plans.
func (s *subscriber) send(m *wire.Message, fd int) {
	s.scratch, _ = m.Append(s.scratch[:0]) // only a description can fail, and its offer has checked it
	if s.conn.Send(s.scratch, fd) != nil {
		s.ready = false
		s.conn.Close()
	}
}

func (s *subscriber) refuse(why error) {
	s.hub.log.Warn("refused a subscriber: " + why.Error())
	s.send(&wire.Message{Kind: wire.Refusal, Text: why.Error()}, unixsock.NoFD)
	s.conn.Close()
}

func (s *subscriber) closeLane() {
	if s.lane != nil {
		s.lane.close()
	}
	s.lane, s.ready = nil, false
}

// end takes back all that a connection had.
func (s *subscriber) end(why error) {
	switch {
	case errors.Is(why, io.EOF), errors.Is(why, net.ErrClosed), errors.Is(why, context.DeadlineExceeded):
		s.conn.Close()
	default:
		s.refuse(why)
	}
	s.closeLane()
	for i, l := range s.loans {
		if l.out {
			l.lane.settle(uint8(i))
		}
	}
}
