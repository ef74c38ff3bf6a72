package device

import (
	"errors"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/driver"
)

const (
	// anchorLife bounds the drift between the two clocks, and the rounding of the driver's
	// differences, which are float32 milliseconds.
	anchorLife = 200 * time.Millisecond
	// anchorSlack is how long an anchor may take to come back. That is its largest error.
	anchorSlack = 50 * time.Microsecond
	anchorTries = 4
)

// clock matches the GPU's time to the CPU's. Its anchor is an event that an idle stream has
// passed at a known moment.
type clock struct {
	mu            sync.Mutex
	stream        cuda.Stream
	anchor, trial cuda.Event
	at, tried     time.Time
	slack         time.Duration // of the anchor
}

func (c *clock) open() (err error) {
	if c.stream == 0 {
		c.stream, err = cuda.NewStream()
	}
	for _, e := range [...]*cuda.Event{&c.anchor, &c.trial} {
		if *e == 0 && err == nil {
			*e, err = cuda.NewTimedEvent()
		}
	}
	return err
}

// when tells the moment at which the GPU passed an event.
func (c *clock) when(e cuda.Event) (time.Time, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.tried) > anchorLife {
		if err := c.set(); err != nil {
			return time.Time{}, err
		}
	}
	since, err := e.Since(c.anchor)
	return c.at.Add(since), err
}

// set keeps the old anchor if a busy GPU or CPU makes each new one worse than that has become.
func (c *clock) set() error {
	const drift = 50e-6 // between two quartz clocks, at worst
	if err := c.open(); err != nil {
		return err
	}
	for range anchorTries {
		c.tried = time.Now()
		if err := errors.Join(c.stream.Record(c.trial), c.stream.Sync()); err != nil {
			return err
		}
		slack := time.Since(c.tried)
		if slack < max(anchorSlack, c.slack+time.Duration(drift*float64(time.Since(c.at)))) {
			c.anchor, c.trial, c.at, c.slack = c.trial, c.anchor, c.tried.Add(slack/2), slack
		}
		if slack < anchorSlack {
			break
		}
	}
	return nil
}

func (c *clock) close() (err error) {
	if c.stream != 0 {
		err = errors.Join(closeEvents(c.anchor, c.trial), c.stream.Close())
	}
	return err
}

func closeEvents(events ...cuda.Event) (err error) {
	for _, e := range events {
		if e != 0 && err == nil { // after a fault, every call repeats the same error
			err = e.Close()
		}
	}
	return err
}

type stopwatch struct {
	clock       *clock
	start, stop cuda.Event
}

func (d *gpu) NewStopwatch() (_ driver.Stopwatch, err error) {
	w := &stopwatch{clock: &d.clock}
	if w.start, err = cuda.NewTimedEvent(); err == nil {
		w.stop, err = cuda.NewTimedEvent()
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *stopwatch) Start(s frame.Stream) error { return cuda.Stream(s.Handle()).Record(w.start) }

func (w *stopwatch) Stop(s frame.Stream) error { return cuda.Stream(s.Handle()).Record(w.stop) }

func (w *stopwatch) Read() (start time.Time, took time.Duration, done bool, err error) {
	if done, err = w.stop.Poll(0); done {
		if took, err = w.stop.Since(w.start); err == nil {
			start, err = w.clock.when(w.start)
		}
	}
	return start, took, done && err == nil, err
}

func (w *stopwatch) Close() error { return closeEvents(w.start, w.stop) }
