package link

import (
	"context"
	"errors"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/driver"
	"github.com/eglpipe/eglpipe/internal/unixsock"
	"github.com/eglpipe/eglpipe/internal/wake"
	"github.com/eglpipe/eglpipe/stages/link/internal/wire"
)

// streamLane lends device memory through an EGLStream of the subscriber's own.
//
// The socket says when to acquire and when to take back, and each side speaks only after its
// CUDA stream has drained. So no work on the GPU ever waits for a process that may die.
type streamLane struct {
	to    *subscriber
	offer *offer
	// errands never fills, because a loan has two errands waiting at most.
	errands   chan errand
	answers   chan struct{} // the subscriber's Ready
	open      context.Context
	cancel    context.CancelFunc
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
	message wire.Message // Lend or Return
	pages   frame.Buffer
}

func openStreamLane(s *subscriber, o *offer) *streamLane {
	l := &streamLane{to: s, offer: o, errands: make(chan errand, 2*wire.MaxLoans), answers: make(chan struct{}, 1)}
	l.open, l.cancel = context.WithCancel(context.Background())
	go func() { l.finish(l.run()) }()
	return l
}

func (*streamLane) onGPU() bool { return true }

func (l *streamLane) answer() { wake.Up(l.answers) }

func (l *streamLane) carry(m wire.Message, p *parcel) {
	l.parcels[m.Loan], l.states[m.Loan] = p, presenting
	l.errands <- errand{m, device.AsPages(&p.frame.Buffer)}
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
	shown := map[uintptr]bool{}
	if err = l.connect(end); err == nil {
		err = l.showPool(end, shown)
	}
	for err == nil {
		select {
		case e := <-l.errands:
			err = l.do(end, &e, shown)
		case <-l.open.Done():
			return nil
		}
	}
	return err
}

// ask sends a message, and waits for Ready.
func (l *streamLane) ask(m *wire.Message, fd int) error {
	l.locked(func() { l.to.send(m, fd) })
	select {
	case <-l.answers:
		return nil
	case <-l.open.Done():
		return l.open.Err()
	}
}

func (l *streamLane) connect(end *streamEnd) error {
	fd, err := end.stream.Export()
	if err != nil {
		return err
	}
	defer unixsock.CloseFD(fd)
	line := lineOf(fd)
	defer unixsock.CloseFD(line)
	m, _ := l.offer.description() // the hub has checked it
	if err := l.ask(m, fd); err != nil {
		return err
	}
	err = handshake(line, func() (err error) {
		if err = end.stream.AwaitConsumer(l.open); err == nil {
			end.producer, err = end.stream.ConnectProducer(l.offer.pages, uintptr(end.work))
		}
		return err
	})
	if err == nil {
		l.locked(func() {
			l.producing = true
			l.offer.streams++
		})
	}
	return err
}

// showPool takes every buffer through the stream once, before the first frame. A driver that
// learns of a buffer only after its producer has gone hangs for good, and all of EGL in that
// process with it. From here on, a subscriber may freeze for as long as it likes.
func (l *streamLane) showPool(end *streamEnd, shown map[uintptr]bool) error {
	for _, b := range l.offer.pool {
		pages := device.AsPages(&b)
		if err := end.present(&pages); err != nil {
			return err
		}
		if err := l.ask(&wire.Message{Kind: wire.Show}, unixsock.NoFD); err != nil {
			return err
		}
		if err := end.takeBack(l.open); err != nil {
			return err
		}
		shown[b.Planes[0].Ptr] = true
	}
	l.locked(func() { l.to.ready = true })
	return nil
}

func (l *streamLane) do(end *streamEnd, e *errand, shown map[uintptr]bool) (err error) {
	switch m := &e.message; m.Kind {
	case wire.Lend:
		if buffer := e.pages.Planes[0].Ptr; !shown[buffer] { // a spare, for a subscriber that is awake
			if len(shown) == driver.MaxPresented {
				return errors.New("its EGLStream can take no more buffers, so it must connect again")
			}
			if err := l.ask(&wire.Message{Kind: wire.Call}, unixsock.NoFD); err != nil {
				return err
			}
			shown[buffer] = true
		}
		if err = end.present(&e.pages); err == nil {
			l.locked(func() {
				l.states[m.Loan] = lent
				l.to.send(m, unixsock.NoFD)
			})
		}
	case wire.Return:
		if err = end.takeBack(l.open); err == nil {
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
	switch s := l.to; {
	case failure == nil || l.open.Err() != nil:
	case !s.ready && !errors.Is(failure, egl.ErrDisconnected):
		h.log.Warn("a subscriber gets its frames by way of RAM: " + failure.Error())
		s.send(&wire.Message{Kind: wire.Withdraw}, unixsock.NoFD)
		s.closeLane()
		s.gpu = false
		s.follow(l.offer)
	default:
		if !errors.Is(failure, egl.ErrDisconnected) {
			h.log.Warn("lost a subscriber: " + failure.Error())
		}
		s.closeLane()
		s.conn.Close()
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
