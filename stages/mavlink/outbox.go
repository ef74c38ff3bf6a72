package mavlink

import (
	"context"
	"encoding/binary"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/wake"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/port"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

type kind uint8

const (
	targetKind kind = iota
	obstaclesKind
	flowKind
	kinds
)

// framing is the bytes of a packet beside its message.
const framing = 12

// outbox holds the newest result of each kind from each source, so a backlog cannot form.
type outbox struct {
	autopilot Autopilot
	lifetimes [kinds]time.Duration // from capture to the last moment at which a packet may start
	maxAge    time.Duration
	vehicle   *pipeline.Vehicle
	losses    *losses
	wake      chan<- struct{}
	drained   chan struct{}

	mu      sync.Mutex
	cameras []*camera
	turns   uint64
	busy    bool // a result waits, or is being written

	// What take returns.
	target    wire.LandingTarget
	obstacles wire.Obstacles
	flow      wire.Flow
	flowRad   wire.FlowRad
}

// camera is the latest from one source.
type camera struct {
	name      string
	number    uint8
	mount     *frame.Mount
	slots     [kinds]slot
	target    frame.Target
	obstacles frame.Obstacles
	flow      sweep
}

type slot struct {
	captured time.Time
	turn     uint64 // its place in the line, which a newer result inherits; 0 if none waits
}

func newOutbox(m MAVLink, a port.Address, v *pipeline.Vehicle, l *losses, wake chan<- struct{}) *outbox {
	o := &outbox{autopilot: m.Autopilot, maxAge: m.maxAge(), vehicle: v, losses: l, wake: wake, drained: make(chan struct{}, 1)}
	for k, longest := range [kinds]wire.Message{&o.target, &o.obstacles, &o.flowRad} {
		o.lifetimes[k] = o.maxAge - a.Takes(framing+binary.Size(longest))
	}
	return o
}

func (o *outbox) fresh(k kind, captured, now time.Time) bool {
	return now.Sub(captured) <= o.lifetimes[k]
}

func (o *outbox) camera(name string) *camera {
	for _, c := range o.cameras {
		if c.name == name {
			return c
		}
	}
	c := &camera{name: name, number: uint8(len(o.cameras))}
	o.cameras = append(o.cameras, c)
	return c
}

// post takes a frame's results, and never waits for the line.
func (o *outbox) post(f *frame.Frame) {
	r, now := &f.Results, time.Now()
	o.mu.Lock()
	defer o.mu.Unlock()
	c := o.camera(f.Source)
	if c.mount = &facingDown; f.View != nil && f.View.Mount != nil {
		c.mount = f.View.Mount
	}
	for k, valid := range [kinds]bool{r.Target.Valid, r.Obstacles.Valid, r.Flow.Valid} {
		s := &c.slots[k]
		if !valid || !f.Captured.After(s.captured) { // another input has brought it, or a newer one
			continue
		}
		lost := s.turn != 0
		switch kind(k) {
		case targetKind:
			c.target = r.Target
		case obstaclesKind:
			c.obstacles = r.Obstacles
		default:
			next := newSweep(&r.Flow, &f.Meta)
			if lost && o.fresh(flowKind, c.flow.since, now) && c.flow.extend(&next) {
				lost = false
			} else {
				c.flow = next
			}
		}
		if lost {
			o.losses.add(overtaken)
		}
		if s.captured = f.Captured; s.turn == 0 {
			o.turns++
			s.turn = o.turns
		}
		o.busy = true
		wake.Up(o.wake)
	}
}

// first takes the result that has waited longest out of the line.
func (o *outbox) first() (first *camera, which kind) {
	for _, c := range o.cameras {
		for k, s := range c.slots {
			if s.turn != 0 && (first == nil || s.turn < first.slots[which].turn) {
				first, which = c, kind(k)
			}
		}
	}
	if first != nil {
		first.slots[which].turn = 0
	} else if o.busy {
		o.busy = false
		wake.Up(o.drained)
	}
	return first, which
}

// take returns the next message, or nil, and when it must have left. It is valid until the next call.
func (o *outbox) take(now time.Time) (wire.Message, time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for c, k := o.first(); c != nil; c, k = o.first() {
		m, oldest, lost := o.compose(c, k, now)
		if o.losses.add(lost); m != nil {
			return m, oldest.Add(o.maxAge)
		}
	}
	return nil, now
}

// compose also returns when the oldest result in the message was captured.
func (o *outbox) compose(c *camera, k kind, now time.Time) (m wire.Message, oldest time.Time, lost loss) {
	if oldest = c.slots[k].captured; k == flowKind {
		if !o.fresh(k, c.flow.since, now) && o.fresh(k, oldest, now) {
			o.losses.add(tooOld)
			c.flow.forget(oldest)
		}
		oldest = c.flow.since
	}
	if !o.fresh(k, oldest, now) {
		return nil, oldest, tooOld
	}
	switch k {
	case targetKind:
		m, lost = o.landingTarget(c)
	case obstaclesKind:
		return o.obstacleDistance(c, now)
	default:
		m, lost = o.opticalFlow(c)
	}
	return m, oldest, lost
}

// abandon drops what waits, for want of a link.
func (o *outbox) abandon() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for c, _ := o.first(); c != nil; c, _ = o.first() {
		o.losses.add(noLink)
	}
}

// drain waits until everything has been sent or dropped.
func (o *outbox) drain(ctx context.Context) error {
	for {
		o.mu.Lock()
		busy := o.busy
		o.mu.Unlock()
		if !busy {
			return nil
		}
		select {
		case <-o.drained:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
