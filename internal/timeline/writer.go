// Package timeline streams events as a JSON array in the Trace Event Format, which Perfetto
// reads even if it is cut off at any byte.
//
// Any goroutine may add events, and none waits for the output: a goroutine of the writer's own
// does, and what does not fit into memory meanwhile is left out and counted.
package timeline

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	capacity = 16384                  // events that may wait, besides as many being written
	interval = 100 * time.Millisecond // between writes, and so the most that a kill loses
	chunk    = 64 << 10               // bytes in a write
	patience = 2 * time.Second        // of Close
)

// Writer is one timeline.
type Writer struct {
	out   io.Writer
	epoch time.Time
	warn  func(error)

	mu      sync.Mutex
	waiting []Event
	tracks  map[trackName]Track
	named   [len(groupNames)]bool
	names   []byte // of new groups and tracks, which are never left out
	failure error  // of the latest write

	taken, written, leftOut atomic.Uint64 // events
	abandoned               atomic.Bool
	filling, closing, done  chan struct{}

	// The writing goroutine's.
	text   []byte
	inText uint64 // events
	shown  uint64 // leftOut, as last written
	warned bool
}

// New starts a timeline whose times count from epoch. The first write that fails is passed to
// warn, and tried again until it works.
func New(out io.Writer, epoch time.Time, warn func(error)) *Writer {
	w := &Writer{
		out: out, epoch: epoch, warn: warn, waiting: make([]Event, 0, capacity), tracks: map[trackName]Track{},
		filling: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{}),
	}
	w.named[Stages] = true
	w.text = fmt.Appendf(make([]byte, 0, 2*chunk), "[\n"+`{"ph":"M","pid":%d,"name":"process_name","args":{"name":%s}}`, Stages, Quote(groupNames[Stages]))
	go w.run(make([]Event, 0, capacity))
	return w
}

// Add takes all of the events or none, so that no arrow is fixed to a slice that is missing.
func (w *Writer) Add(events ...Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.waiting)+len(events) > capacity {
		w.LeaveOut(len(events))
		return
	}
	w.taken.Add(uint64(len(events)))
	if w.waiting = append(w.waiting, events...); len(w.waiting) > capacity/4 {
		select {
		case w.filling <- struct{}{}:
		default:
		}
	}
}

// LeaveOut counts events that the caller could not make.
func (w *Writer) LeaveOut(events int) { w.leftOut.Add(uint64(events)) }

// Close writes the rest, and returns how many events are missing and why, if any are. It gives up
// on an output that is slow or stuck, so one Write may outlast it.
func (w *Writer) Close() (missing uint64, cause error) {
	close(w.closing)
	select {
	case <-w.done:
	case <-time.After(patience):
		w.abandoned.Store(true)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if missing, cause = w.leftOut.Load()+w.taken.Load()-w.written.Load(), w.failure; missing > 0 && cause == nil {
		cause = errors.New("they came faster than they could be written")
	}
	return missing, cause
}

func (w *Writer) run(batch []Event) {
	defer close(w.done)
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for last := false; !last; {
		select {
		case <-tick.C:
		case <-w.filling:
		case <-w.closing:
			last = true
		}
		w.mu.Lock()
		batch, w.waiting = w.waiting, batch[:0]
		w.text, w.names = append(w.text, w.names...), nil
		w.mu.Unlock()
		for i := range batch {
			w.text = batch[i].append(w.text)
			if w.inText++; len(w.text) >= chunk && !w.flush() {
				return
			}
		}
		if count := w.leftOut.Load(); count != w.shown {
			w.shown = count
			w.text = fmt.Appendf(w.text, ",\n"+`{"ph":"C","pid":%d,"name":"left out","ts":%d,"args":{"events":%d}}`, Stages, time.Since(w.epoch).Microseconds(), count)
		}
		if last {
			w.text = append(w.text, "\n]\n"...)
		}
		if !w.flush() {
			return
		}
	}
}

// flush reports false if it has given up. After a failure it goes on from the very byte, so
// the text stays whole when a full disk has room again.
func (w *Writer) flush() bool {
	for rest := w.text; len(rest) > 0; {
		if w.abandoned.Load() {
			return false
		}
		n, err := w.out.Write(rest)
		w.mu.Lock()
		w.failure = err
		w.mu.Unlock()
		if rest = rest[max(n, 0):]; err != nil && !w.pause(err) {
			return false
		}
	}
	w.written.Add(w.inText)
	w.text, w.inText = w.text[:0], 0
	return true
}

// pause follows a failed write, and reports whether to try again.
func (w *Writer) pause(err error) bool {
	select {
	case <-w.closing:
		return false
	default:
	}
	if !w.warned {
		w.warned = true
		w.warn(err)
	}
	select {
	case <-w.closing:
	case <-time.After(interval):
	}
	return true
}
