package link

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/internal/unixsock"
	"github.com/eglpipe/eglpipe/internal/wake"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/link/internal/wire"
)

// hub is a publisher's socket and its subscribers. It lasts through every plan.
type hub struct {
	listener *unixsock.Listener
	socket   string
	log      *slog.Logger
	stopping context.Context
	serving  sync.WaitGroup
	changed  chan struct{} // wakes the publisher's chain
	closing  chan struct{}

	mu          sync.Mutex // guards the rest, and every subscriber, offer and parcel
	subscribers []*subscriber
	offer       *offer // nil between plans
	epochs      uint32
	number      uint64 // of the frame on offer, from 1
	quorum      int    // how many subscribers a frame waits for
	told        bool   // the log says that it waits
	deadline    time.Time
}

func openHub(p Publish, quorum int, env *pipeline.Env) (*hub, error) {
	listener, err := unixsock.Listen(p.Socket, unix.SOCK_SEQPACKET, p.Access)
	if err != nil {
		return nil, err
	}
	h := &hub{
		listener: listener, socket: p.Socket, log: env.Log, stopping: env.Stopping(), quorum: quorum,
		changed: make(chan struct{}, 1), closing: make(chan struct{}),
	}
	h.serving.Go(h.accept)
	return h, nil
}

func (h *hub) accept() {
	for {
		conn, err := h.listener.Accept(context.Background())
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			h.admit(&subscriber{hub: h, conn: conn})
			continue
		}
		h.log.Warn("cannot take a subscriber: " + err.Error()) // out of descriptors, for now
		select {
		case <-time.After(grace):
		case <-h.closing:
		}
	}
}

func (h *hub) admit(s *subscriber) {
	h.mu.Lock()
	defer h.mu.Unlock()
	select {
	case <-h.closing: // Close may have passed, and would then wait for this one for ever
		s.conn.Close()
		return
	default:
	}
	if len(h.subscribers) == maxSubscribers {
		s.refuse(fmt.Errorf("it has %d subscribers already, which is the limit", maxSubscribers))
		return
	}
	h.subscribers = append(h.subscribers, s)
	h.serving.Go(func() {
		err := s.listen()
		h.mu.Lock()
		defer h.mu.Unlock()
		h.subscribers = slices.DeleteFunc(h.subscribers, func(other *subscriber) bool { return other == s })
		s.end(err)
		h.wake()
	})
}

func (h *hub) wake() { wake.Up(h.changed) }

// await lets go of the lock until something changes. Once the run is stopping, it waits only
// while there is a subscriber, and until no frame has gone out for the grace; it then returns false.
func (h *hub) await() bool {
	if h.stopping.Err() != nil {
		if h.deadline.IsZero() {
			h.deadline = time.Now().Add(grace)
		}
		return h.audience() >= max(h.quorum, 1) && h.awaitUntil(h.deadline)
	}
	h.mu.Unlock()
	defer h.mu.Lock()
	select {
	case <-h.changed:
	case <-h.stopping.Done():
	}
	return true
}

func (h *hub) awaitUntil(deadline time.Time) bool {
	h.mu.Unlock()
	defer h.mu.Lock()
	select {
	case <-h.changed:
		return true
	case <-time.After(time.Until(deadline)):
		return false
	}
}

func (h *hub) lossless() bool { return !h.offer.stream.Live }

// audience counts the subscribers that frames may wait for.
func (h *hub) audience() (count int) {
	for _, s := range h.subscribers {
		if s.counts() && s.ready {
			count++
		}
	}
	return count
}

func (h *hub) tellOfWait() {
	if !h.told {
		h.told = true
		h.log.Info("waiting for subscribers", "socket", h.socket, "wanted", h.quorum)
	}
}

// started follows each frame. From the first on, only a file waits, and for one subscriber.
func (h *hub) started() {
	h.deadline = time.Time{}
	if h.told, h.quorum = false, min(h.quorum, 1); !h.lossless() {
		h.quorum = 0
	}
}

// describe starts a plan's offer.
func (h *hub) describe(o *offer) error {
	if _, err := o.description(); err != nil {
		return err
	}
	h.offer, h.epochs = o, o.epoch
	for _, s := range h.subscribers {
		if s.window > 0 {
			s.follow(o)
		}
	}
	return nil
}

// withdraw ends a plan's offer. Subscribers keep the frames that they have.
func (h *hub) withdraw() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.offer == nil {
		return nil
	}
	deadline := time.Now().Add(lastCall)
	for slices.ContainsFunc(h.subscribers, (*subscriber).behind) && h.awaitUntil(deadline) {
	}
	o := h.offer
	h.offer = nil
	for _, s := range h.subscribers {
		if s.lane != nil {
			s.send(&wire.Message{Kind: wire.Withdraw}, unixsock.NoFD)
		}
		s.closeLane()
	}
	for deadline = time.Now().Add(grace); o.streams > 0 && h.awaitUntil(deadline); {
	}
	return o.close()
}

// Close tells the subscribers that the stream is over, unless the run was interrupted: then
// they wait for the next publisher.
func (h *hub) Close() error {
	close(h.closing)
	err := h.listener.Close()
	over := h.stopping.Err() == nil || errors.Is(context.Cause(h.stopping), context.DeadlineExceeded)
	h.mu.Lock()
	for _, s := range h.subscribers {
		if over {
			s.send(&wire.Message{Kind: wire.End}, unixsock.NoFD)
		}
		s.conn.Close()
	}
	h.mu.Unlock()
	h.serving.Wait()
	return err
}
