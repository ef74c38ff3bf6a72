package link

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/shm"
	"github.com/eglpipe/eglpipe/internal/unixsock"
	"github.com/eglpipe/eglpipe/stages/link/internal/wire"
)

// session is a subscriber's connection. It stays open until the last frame has been given
// back, because the publisher refills whatever a closed connection had.
type session struct {
	mailbox
	number uint64 // of the latest frame

	mu       sync.Mutex // frames come back on any goroutine
	scratch  []byte
	format   frame.Format // unset without an offer
	onGPU    bool
	epoch    uint32
	stream   *backing // nil in shared memory, and for a stale offer
	slots    [wire.MaxSlots]*backing
	borrowed [wire.MaxLoans]borrowed
	out      int
	left     bool
}

// backing is what keeps frames' pixels alive: a mapped file, or an EGLStream's consumer.
type backing struct {
	refs  int
	block frame.Block
	end   *streamEnd
}

func (b *backing) release() {
	if b == nil {
		return
	}
	// The publisher may be dead, which makes these fail and leaves nothing to be done.
	if b.refs--; b.refs == 0 && b.end != nil {
		_ = b.end.close()
	} else if b.refs == 0 {
		_ = b.block.Owner.Free()
	}
}

type borrowed struct {
	frame    *frame.Frame
	backing  *backing // nil while it is not out
	acquired egl.Acquired
}

// streamError is a failure of an EGLStream, which a new connection may mend.
type streamError struct{ error }

func (e streamError) Unwrap() error { return e.error }

func mapShared(fd int) (frame.Block, error) { return shm.Map(fd, wire.MaxBuffer) }

func openSession(conn *unixsock.Conn, hello *wire.Message) *session {
	s := &session{mailbox: mailbox{conn: conn, buffer: make([]byte, wire.MaxBytes)}}
	for i := range s.borrowed {
		s.borrowed[i].frame = frame.Borrow(func(*frame.Frame) { s.giveBack(uint8(i)) })
	}
	s.send(hello)
	return s
}

// send needs the lock. If the publisher has gone, receiving says so.
func (s *session) send(m *wire.Message) {
	s.scratch, _ = m.Append(s.scratch[:0]) // only a description can fail
	_ = s.conn.Send(s.scratch, unixsock.NoFD)
}

// describe starts an offer.
func (s *session) describe(m *letter) (err error) {
	s.withdraw()
	var end *streamEnd
	if m.fd != unixsock.NoFD && !m.stale {
		if end, err = connectConsumer(m.fd); err != nil {
			return streamError{err}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.format, s.onGPU = m.Stream.Format, m.fd != unixsock.NoFD; end != nil {
		s.stream, s.epoch = &backing{refs: 1, end: end}, m.Epoch
		s.send(&wire.Message{Kind: wire.Ready, Epoch: s.epoch})
	}
	return nil
}

func (s *session) answer(ctx context.Context, m *letter) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m.stale || s.stream == nil {
		return nil
	}
	if m.Kind == wire.Show {
		shown, err := s.stream.end.acquire(ctx)
		if err == nil {
			err = s.stream.end.release(shown)
		}
		if err != nil {
			return streamError{err}
		}
	}
	s.send(&wire.Message{Kind: wire.Ready, Epoch: s.epoch})
	return nil
}

// withdraw ends an offer. Its frames that are out stay valid.
func (s *session) withdraw() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stream.release()
	for _, b := range s.slots {
		b.release()
	}
	s.format, s.stream, s.slots = frame.Format{}, nil, [wire.MaxSlots]*backing{}
}

// borrow returns the frame that a message lends, or nil if that can no longer be had.
func (s *session) borrow(ctx context.Context, m *letter, mapFile func(fd int) (frame.Block, error)) (*frame.Frame, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := &s.borrowed[m.Loan]
	var from *backing
	var err error
	switch {
	case s.format.Pixel == 0 || b.backing != nil:
		return nil, errors.New("a frame comes out of turn")
	case !s.onGPU:
		from, err = s.locate(m, b.frame, mapFile)
	case m.stale || s.stream == nil:
		s.send(&wire.Message{Kind: wire.Taken, Loan: m.Loan})
		s.send(&wire.Message{Kind: wire.Return, Loan: m.Loan})
		return nil, nil
	default:
		from, err = s.stream, s.acquire(ctx, m, b)
	}
	if err != nil {
		return nil, err
	}
	told := &s.told[m.Loan]
	b.backing, b.frame.Format, b.frame.Meta = from, s.format, frame.Meta{Vehicle: told.Vehicle}
	b.frame.Results, told.Results = told.Results, b.frame.Results
	from.refs++
	s.out++
	return b.frame.Retain(), nil
}

func (s *session) locate(m *letter, into *frame.Frame, mapFile func(fd int) (frame.Block, error)) (*backing, error) {
	slot := &s.slots[m.Frame.Slot]
	if m.fd != unixsock.NoFD {
		block, err := mapFile(m.fd)
		if err != nil {
			return nil, err
		}
		(*slot).release()
		*slot = &backing{refs: 1, block: block}
	}
	if *slot == nil {
		return nil, fmt.Errorf("a frame lies in buffer %d, which has not been sent", m.Frame.Slot)
	}
	return *slot, s.layOut(into, &m.Frame, (*slot).block, len((*slot).block.Data))
}

func (s *session) acquire(ctx context.Context, m *letter, into *borrowed) (err error) {
	var block frame.Block
	var size int
	if into.acquired, err = s.stream.end.acquire(ctx); err == nil {
		block.Ptr, size, err = device.FromPages(&into.acquired)
	}
	if err != nil {
		return streamError{err}
	}
	s.send(&wire.Message{Kind: wire.Taken, Loan: m.Loan})
	return s.layOut(into.frame, &m.Frame, block, size)
}

func (s *session) layOut(f *frame.Frame, at *wire.Frame, block frame.Block, size int) error {
	switch f.Buffer = (frame.Buffer{Memory: frame.ZeroCopy}); {
	case block.Ptr == 0:
		f.Memory = frame.Host
	case block.Data == nil:
		f.Memory = frame.DeviceMemory
	}
	for i := range s.format.Pixel.Planes() {
		from, to, err := at.Extent(s.format, i, size)
		if err != nil {
			return err
		}
		plane := &f.Planes[i]
		if plane.Pitch = int(at.Pitches[i]); block.Data != nil {
			plane.Data = block.Data[from:to:to]
		}
		if block.Ptr != 0 {
			plane.Ptr = block.Ptr + uintptr(from)
		}
	}
	return nil
}

func (s *session) giveBack(loan uint8) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := &s.borrowed[loan]
	if end := b.backing.end; end != nil {
		_ = end.release(b.acquired) // only a dead stream fails
	}
	s.send(&wire.Message{Kind: wire.Return, Loan: loan})
	b.backing.release()
	b.backing, b.frame.Buffer = nil, frame.Buffer{}
	if s.out--; s.left && s.out == 0 {
		s.conn.Close()
	}
}

// leave takes no more frames.
func (s *session) leave() {
	s.discard()
	s.mu.Lock()
	s.send(&wire.Message{Kind: wire.Leave})
	s.mu.Unlock()
	s.withdraw()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left = true; s.out == 0 {
		s.conn.Close()
	}
}
