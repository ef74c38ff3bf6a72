package video

import (
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/description"
	"github.com/bluenviron/gortsplib/v5/pkg/liberrors"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/wake"
)

const (
	// maxLag is how long a picture may wait for a client, which then skips to a later keyframe.
	maxLag = time.Second
	// catchUp is how many times too fast a client plays from an old keyframe up to the present.
	catchUp = 10
)

// client is one RTSP session that plays. Its own goroutine sends, so nobody waits for it.
type client struct {
	channel *channel
	session *gortsplib.ServerSession
	media   *description.Media
	packets *packetizer
	log     *slog.Logger

	began time.Time
	late  time.Duration // the age of its first keyframe, when it began

	wake, quit, done chan struct{}

	mu      sync.Mutex
	waiting []picture
	synced  bool // it has had a keyframe, and all since
	warned  bool
}

// newClient starts a client with the pictures since the last keyframe, if there are any.
func newClient(c *channel, session *gortsplib.ServerSession, from net.Addr, history []picture) (*client, error) {
	packets, err := newPacketizer(c.codec)
	if err != nil {
		return nil, err
	}
	v := &client{
		channel: c, session: session, media: c.stream.Desc.Medias[0], packets: packets, log: c.log.With("client", from.String()),
		began: time.Now(), waiting: slices.Clone(history), synced: len(history) > 0,
		wake: make(chan struct{}, 1), quit: make(chan struct{}), done: make(chan struct{}),
	}
	if v.synced {
		v.late = v.began.Sub(history[0].arrived)
	}
	go v.run()
	return v, nil
}

func (v *client) offer(p picture) {
	v.mu.Lock()
	defer v.mu.Unlock()
	caughtUp := v.began.Add(v.late / (catchUp - 1))
	if len(v.waiting) > 0 && min(p.arrived.Sub(v.waiting[0].arrived), p.arrived.Sub(caughtUp)) > maxLag {
		if !v.warned {
			v.log.Warn("a client cannot keep up, and skips to the next keyframe; a lower bitrate may help")
		}
		v.waiting, v.synced, v.warned = nil, false, true
	}
	if v.synced = v.synced || p.Key; !v.synced {
		return
	}
	v.waiting = append(v.waiting, p)
	wake.Up(v.wake)
}

func (v *client) next() (frame.Packet, bool) {
	for {
		v.mu.Lock()
		if len(v.waiting) > 0 {
			p := v.waiting[0].Packet
			v.waiting = slices.Delete(v.waiting, 0, 1)
			v.mu.Unlock()
			return p, true
		}
		v.mu.Unlock()
		select {
		case <-v.wake:
		case <-v.quit:
			return frame.Packet{}, false
		}
	}
}

// onClock takes a time since the first keyframe to the client's clock, which runs fast until it has
// made up for that keyframe's age. A player then shows the present, with no lasting delay.
func (v *client) onClock(t time.Duration) time.Duration { return max(t/catchUp, t-v.late) }

func (v *client) run() {
	defer close(v.done)
	p, ok := v.next()
	for origin := p.DTS; ok; p, ok = v.next() {
		if t := p.DTS - origin; t/catchUp > t-v.late && !v.sleep(time.Until(v.began.Add(t/catchUp))) {
			return
		}
		if err := v.write(p.Data, v.onClock(p.PTS-origin)); err != nil {
			v.session.Close()
			return
		}
	}
}

func (v *client) write(data []byte, shown time.Duration) error {
	packets, err := v.packets.cut(data, shown)
	if err != nil {
		return err
	}
	// gortsplib has no way to wait for room in its queue.
	for pause := time.Millisecond; len(packets) > 0; {
		switch err := v.session.WritePacketRTP(v.media, packets[0]); {
		case err == nil:
			packets, pause = packets[1:], time.Millisecond
		case !errors.Is(err, liberrors.ErrServerWriteQueueFull{}) || !v.sleep(pause):
			return err
		default:
			pause = min(2*pause, 50*time.Millisecond)
		}
	}
	return nil
}

// sleep reports whether the client is still there.
func (v *client) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-v.quit:
		return false
	}
}

func (v *client) stop() {
	close(v.quit)
	<-v.done
}
