package pipeline

import (
	"context"
	"errors"
	"fmt"
	"image"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// ErrEnded says that a push or a reload has come too late: the run has stopped or failed, or the
// inlet was closed. [Run.Wait] gives the failure.
var ErrEnded = errors.New("it has ended, and takes nothing more")

// Pusher gives frames to an [Inlet] of one run. Any goroutine may use it. A frame that it
// refuses leaves the run as it was.
type Pusher struct {
	name    string
	inlet   *inletReader
	reading context.Context
}

// Stamp is when a pushed frame was taken. Either part may be left zero.
type Stamp struct {
	// Time becomes [frame.Meta.Time], and must rise. By default it follows [Inlet.FPS] if the
	// frames are not live, and else Captured.
	Time time.Duration
	// Captured is where latency and max_age count from. By default it is the moment of the push.
	Captured time.Time
}

// Push gives the graph a copy of an image, which is the caller's again on return. Grey and
// YCbCr images keep their form, and all others become RGBA.
func (p *Pusher) Push(ctx context.Context, img image.Image, at Stamp) error {
	pushed, parcel := time.Now(), p.inlet.parcels.get()
	return p.send(ctx, parcel, parcel.copyImage(img), at, pushed)
}

// Lend gives the graph the caller's own pixels, without a copy.
func (p *Pusher) Lend(ctx context.Context, l Loan, at Stamp) error {
	parcel := p.inlet.parcels.get()
	return p.send(ctx, parcel, parcel.borrow(&l, p.inlet.hasGPU), at, time.Now())
}

// Close ends the source, as the end of a file does. The frames that it has taken still arrive.
func (p *Pusher) Close() { p.inlet.end.Do(func() { close(p.inlet.ended) }) }

// send passes a parcel on unless it has a flaw, and releases it if it does not.
func (p *Pusher) send(ctx context.Context, parcel *parcel, flaw error, at Stamp, now time.Time) error {
	err := flaw
	if err == nil {
		err = p.offer(ctx, parcel, at, now)
	}
	if err != nil {
		parcel.frame.Release()
		return &Error{Stage: p.name, Err: err}
	}
	return nil
}

func (p *Pusher) offer(ctx context.Context, parcel *parcel, at Stamp, now time.Time) error {
	r := p.inlet
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := p.obstacle(ctx); err != nil {
		return err
	}
	clock, err := r.clock.stamp(&parcel.frame.Meta, &r.Inlet, at, now)
	if err != nil {
		return err
	}
	if r.Live {
		if older := r.waiting(); older != nil {
			r.dropped.Add(1)
			older.frame.Release()
		}
	}
	select {
	case r.frames <- parcel:
		r.clock = clock
		return nil
	case <-ctx.Done():
	case <-p.reading.Done():
	case <-r.closed:
	case <-r.ended:
	}
	return p.obstacle(ctx)
}

func (p *Pusher) obstacle(ctx context.Context) error {
	select {
	case <-p.reading.Done():
	case <-p.inlet.closed:
	case <-p.inlet.ended:
	default:
		return ctx.Err()
	}
	return ErrEnded
}

// inletClock is what the frames so far leave behind for the time of the next.
type inletClock struct {
	frames int
	last   time.Duration
	zero   time.Time // the capture time that Time 0 stands for
}

// stamp sets a frame's times, and returns the clock as it is once that frame is taken.
func (c inletClock) stamp(m *frame.Meta, in *Inlet, at Stamp, now time.Time) (inletClock, error) {
	*m = frame.Meta{Time: at.Time, Captured: now}
	if !at.Captured.IsZero() {
		m.Captured = now.Add(at.Captured.Sub(now)) // which has a monotonic reading
	}
	switch {
	case at.Time < 0:
		return c, fmt.Errorf("the frame's Time is %v; it counts up from 0", at.Time)
	case c.frames == 0:
		c.zero = m.Captured.Add(-at.Time)
	case at.Time == 0 && in.FPS > 0 && !in.Live:
		m.Time = max(time.Duration(float64(c.frames)*float64(time.Second)/in.FPS), c.last+time.Microsecond)
	case at.Time == 0:
		m.Time = max(m.Captured.Sub(c.zero), c.last+time.Microsecond)
	case at.Time <= c.last:
		return c, fmt.Errorf("the frame's Time is %v, and that of the one before was %v; it must rise", at.Time, c.last)
	}
	c.frames, c.last = c.frames+1, m.Time
	return c, nil
}

// parcel is a pushed frame, and what to do when the graph has finished with it.
type parcel struct {
	frame   *frame.Frame
	done    func()
	copied  bool   // its pixels are in storage
	storage []byte // kept for the next image
}

// parcels grows to the most frames that the graph has at once.
type parcels struct {
	mu   sync.Mutex
	idle []*parcel
}

func (s *parcels) get() *parcel {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) == 0 {
		p := &parcel{}
		p.frame, s.idle = frame.Borrow(func(*frame.Frame) { s.put(p) }), append(s.idle, p)
	}
	p := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	p.frame.Retain().Results.Reset()
	return p
}

func (s *parcels) put(p *parcel) {
	done := p.done
	p.done, p.copied, p.frame.Buffer = nil, false, frame.Buffer{}
	s.mu.Lock()
	s.idle = append(s.idle, p)
	s.mu.Unlock()
	if done != nil {
		done()
	}
}
