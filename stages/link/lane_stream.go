package link

import (
	"context"
	"errors"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/unixsock"
	"github.com/eglpipe/eglpipe/stages/link/internal/wire"
)

// streamLane lends device memory through an EGLStream of the subscriber's own.
//
// The socket says when to acquire and when to take back, and each side speaks only after its
// CUDA stream has drained. So no work on the GPU ever waits for a process that may die.
type streamLane struct {
	to    *subscriber
	offer *offer
	// errands never fills: a loan has two errands waiting at most, and Ready has one.
	errands   chan errand
	open      context.Context
	cancel    context.CancelFunc
	connected bool
	producing bool // it counts among the offer's streams
	parcels   [wire.MaxLoans]*parcel
	states    [wire.MaxLoans]loanState
}

type loanState uint8

const (
	unlent loanState = iota
	presenting
	lent
	settling
)

type errand struct {
	message wire.Message // Ready, Lend or Return
	pages   frame.Buffer
}

func openStreamLane(s *subscriber, o *offer) *streamLane {
	l := &streamLane{to: s, offer: o, errands: make(chan errand, 2*wire.MaxLoans+1)}
	l.open, l.cancel = context.WithCancel(context.Background())
	go func() { l.finish(l.run()) }()
	return l
}

func (*streamLane) onGPU() bool { return true }

func (l *streamLane) connect() {
	if !l.connected {
		l.connected = true
		l.errands <- errand{message: wire.Message{Kind: wire.Ready}}
	}
}

func (l *streamLane) carry(m wire.Message, p *parcel) {
	l.parcels[m.Loan], l.states[m.Loan] = p, presenting
	l.errands <- errand{m, device.AsPages(p.frame)}
}

func (l *streamLane) settle(i uint8) {
	if l.open.Err() != nil { // finish gives the parcel back
		l.to.loans[i] = loan{}
	} else if l.states[i] == lent {
		l.states[i] = settling
		l.errands <- errand{message: wire.Message{Kind: wire.Return, Loan: i}}
	}
}

func (l *streamLane) close() {
	l.cancel()
	for i, state := range l.states {
		if state == presenting || state == settling { // the subscriber will not speak of it
			l.to.loans[i] = loan{}
		}
	}
}

// locked calls work with the hub's lock, unless the lane has closed.
func (l *streamLane) locked(work func()) {
	l.to.hub.mu.Lock()
	defer l.to.hub.mu.Unlock()
	if l.open.Err() == nil {
		work()
		l.to.hub.wake()
	}
}

func (l *streamLane) run() (err error) {
	end, err := openEnd(func(d *egl.Display) (*egl.Stream, error) { return d.NewStream(egl.StreamOptions{FIFO: wire.MaxLoans}) })
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, end.close()) }()
	fd, err := end.stream.Export()
	if err != nil {
		return err
	}
	m, _ := l.offer.description() // the hub has checked it
	l.locked(func() { l.to.send(m, fd) })
	unixsock.CloseFD(fd)
	for err == nil {
		select {
		case e := <-l.errands:
			err = l.do(end, &e)
		case <-l.open.Done():
			return nil
		}
	}
	return err
}

func (l *streamLane) do(end *streamEnd, e *errand) (err error) {
	switch m := &e.message; m.Kind {
	case wire.Ready:
		if err = end.stream.AwaitConsumer(l.open); err == nil {
			end.producer, err = end.stream.ConnectProducer(l.offer.pages, uintptr(end.work))
		}
		if err == nil {
			l.locked(func() {
				l.to.ready, l.producing = true, true
				l.offer.streams++
			})
		}
	case wire.Lend:
		if err = errors.Join(end.producer.Present(&e.pages), end.work.Sync()); err == nil {
			l.locked(func() {
				l.states[m.Loan] = lent
				l.to.send(m, unixsock.NoFD)
			})
		}
	case wire.Return:
		if _, err = end.producer.Return(l.open); err == nil {
			err = end.work.Sync()
		}
		if err == nil {
			l.locked(func() {
				l.parcels[m.Loan].release()
				l.parcels[m.Loan], l.states[m.Loan], l.to.loans[m.Loan] = nil, unlent, loan{}
			})
		}
	}
	return err
}

// finish follows the producer's closing, after which its buffers may be reused or freed.
func (l *streamLane) finish(failure error) {
	h := l.to.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if failure != nil && l.open.Err() == nil {
		if !errors.Is(failure, egl.ErrDisconnected) {
			h.log.Warn("lost a subscriber: " + failure.Error())
		}
		l.to.closeLane()
		l.to.conn.Close()
	}
	for _, p := range l.parcels {
		if p != nil {
			p.release()
		}
	}
	if l.producing {
		l.offer.streams--
	}
	h.wake()
}
