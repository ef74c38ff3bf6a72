package mavlink

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/internal/wake"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/port"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

const (
	tick        = 100 * time.Millisecond // at which the clocks of the heartbeat and the like are looked at
	reopenAfter = 300 * time.Millisecond
	openWithin  = 5 * time.Second
	// talkWithin is how long a message that is not a result may take to leave.
	talkWithin = 500 * time.Millisecond
)

// link keeps a line to the autopilot open, whether or not frames come.
type link struct {
	address port.Address
	self    wire.Sender
	log     *slog.Logger
	outbox  *outbox
	pilot   *pilot
	losses  *losses

	wake chan struct{} // there may be something to write
	stop context.CancelFunc
	done sync.WaitGroup

	// The rest is the writer's.
	ticker   *time.Ticker
	sequence uint8
	packet   []byte
	fault    string // that was logged last
}

// openLink fails if a device or a local port cannot be had, which is more likely a wrong file
// than a lost link. A network that is not up yet is waited for.
func openLink(m MAVLink, address port.Address, env *pipeline.Env) (_ *link, err error) {
	var line port.Port
	if address.Scheme != port.UDP {
		ctx, cancel := context.WithTimeout(context.Background(), openWithin)
		defer cancel()
		if line, err = address.Open(ctx); err != nil {
			return nil, err
		}
	}
	l := &link{
		address: address, self: m.self(), log: env.Log, losses: &losses{log: env.Log},
		wake: make(chan struct{}, 1), ticker: time.NewTicker(tick), packet: make([]byte, 0, wire.MaxPacket),
	}
	l.outbox = newOutbox(m, address, env.Run().Vehicle(), l.losses, l.wake)
	l.pilot = newPilot(m, address, env.Run().Vehicle(), env.Log, time.Now())
	ctx, stop := context.WithCancel(context.Background())
	l.stop = stop
	l.done.Go(func() { l.run(ctx, line) })
	return l, nil
}

// Close lets the last results leave.
func (l *link) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), talkWithin)
	defer cancel()
	_ = l.outbox.drain(ctx) // what is left is counted below
	l.stop()
	l.done.Wait()
	l.ticker.Stop()
	l.outbox.abandon()
	l.losses.close()
	return nil
}

func (l *link) run(ctx context.Context, line port.Port) {
	for ; ; line = nil {
		var err error
		if line == nil {
			opening, cancel := context.WithTimeout(ctx, openWithin)
			line, err = l.address.Open(opening)
			cancel()
		}
		if err == nil {
			err = l.serve(ctx, line)
		}
		if ctx.Err() != nil {
			return
		}
		if cause := rootCause(err); cause != l.fault {
			l.fault = cause
			l.log.Warn("the link to the autopilot is down, and will be reopened", "link", l.address.String(), "cause", err)
		}
		for again := time.Now().Add(reopenAfter); time.Now().Before(again); {
			if l.outbox.abandon(); l.idle(ctx) != nil {
				return
			}
		}
	}
}

// rootCause leaves out the local port, which differs at each try.
func rootCause(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

func (l *link) idle(ctx context.Context) error {
	select {
	case <-l.wake:
	case <-l.ticker.C:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// serve uses a line until it fails, and closes it.
func (l *link) serve(ctx context.Context, line port.Port) error {
	ctx, fail := context.WithCancelCause(ctx)
	var helpers sync.WaitGroup
	helpers.Go(func() { fail(l.read(line)) })
	helpers.Go(func() {
		<-ctx.Done()
		_ = line.Close() // which ends a read or a write; a line that has failed may fail again
	})
	l.pilot.reconnect()
	for ctx.Err() == nil {
		if wrote, err := l.write(ctx, line); err != nil {
			fail(err)
		} else if !wrote {
			_ = l.idle(ctx)
		}
	}
	fail(nil)
	helpers.Wait()
	return context.Cause(ctx)
}

// write sends one message, if there is any. Which one is settled only now that the line is free.
func (l *link) write(ctx context.Context, line port.Port) (wrote bool, err error) {
	now := time.Now()
	m, deadline := l.pilot.next(now), now.Add(talkWithin)
	result := m == nil
	if result {
		if m, deadline = l.outbox.take(now); m == nil {
			return false, nil
		}
	}
	l.packet = wire.Append(l.packet[:0], l.self, l.sequence, m)
	l.sequence++
	err = line.Write(ctx, l.packet, deadline)
	switch {
	case err == nil && l.fault != "":
		l.fault = ""
		l.log.Info("the link to the autopilot is open again", "link", l.address.String())
	case err == nil || !result:
	case errors.Is(err, port.ErrStalled):
		l.losses.add(tooOld)
	default:
		l.losses.add(noLink)
	}
	if errors.Is(err, port.ErrStalled) || errors.Is(err, port.ErrNobody) {
		return true, nil
	}
	return true, err
}

func (l *link) read(line port.Port) error {
	var parser wire.Parser
	var arrived time.Time
	found := func(p *wire.Packet) {
		if ours, urgent := l.pilot.hear(p, arrived); ours {
			if line.Trust(); urgent {
				wake.Up(l.wake)
			}
		}
	}
	data := make([]byte, 1<<16)
	for {
		n, continues, err := line.Read(data)
		if err != nil {
			return err
		}
		if arrived = time.Now(); !continues {
			parser.Flush(func(*wire.Packet) {}) // they would pass for the new sender's
		}
		parser.Feed(data[:n], found)
	}
}
