package pipeline

import (
	"slices"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// inbox holds the queues in front of a chain's first step, and decides which frames meet.
type inbox struct {
	task *task
	gate *gate // set if the step joins by sequence

	mu      sync.Mutex
	arrival sync.Cond // wakes the reader
	room    sync.Cond // wakes writers
	aborted bool

	turn  int           // the input that was served last
	taken time.Duration // when take last returned
}

func newInbox(t *task, g *gate) *inbox {
	b := &inbox{task: t, gate: g}
	b.arrival.L, b.room.L = &b.mu, &b.mu
	if g != nil {
		g.inbox = b
	}
	return b
}

// put takes over a reference, and applies the wire's policy if its queue is full.
func (b *inbox) put(w *wire, f *frame.Frame) {
	b.mu.Lock()
	for w.onFull == Wait && w.waiting.full() && !b.aborted {
		b.room.Wait()
	}
	aborted := b.aborted
	var lost *frame.Frame
	if aborted || w.onFull == DropNewest && w.waiting.full() {
		lost = f
	} else {
		if w.waiting.full() {
			lost = w.waiting.pop().frame
		}
		w.waiting.push(queued{f, b.task.chain.now()})
	}
	b.mu.Unlock()
	b.arrival.Signal()
	if aborted {
		lost.Release()
	} else if lost != nil {
		w.drop(lost, queueFull)
	}
}

// take waits for the step's next inputs and sets them. It returns false at the end.
func (b *inbox) take() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for !b.aborted {
		if w, why := b.findUseless(); w != nil {
			f := w.waiting.pop().frame
			b.room.Broadcast()
			b.mu.Unlock()
			w.drop(f, why)
			b.mu.Lock()
		} else if b.takeReady() {
			b.room.Broadcast()
			return true
		} else if slices.ContainsFunc(b.task.wires, func(w *wire) bool { return !w.ended() }) {
			b.arrival.Wait()
		} else {
			break
		}
	}
	return false
}

// findUseless finds a wire whose first frame is too old or will never find its partners.
func (b *inbox) findUseless() (*wire, loss) {
	for _, w := range b.task.wires {
		f := w.waiting.first()
		if f == nil {
			continue
		}
		if w.isStale(f) {
			return w, tooOld
		}
		if b.gate == nil {
			continue
		}
		if why := b.gate.fate(f.Seq); why != notLost {
			return w, why
		}
		for _, other := range b.task.wires {
			if next := other.waiting.first(); other.ended() || next != nil && next.Seq > f.Seq {
				return w, unmatched
			}
		}
	}
	return nil, notLost
}

func (b *inbox) takeReady() bool {
	wires := b.task.wires
	if b.gate != nil {
		if slices.ContainsFunc(wires, func(w *wire) bool { return w.waiting.first() == nil }) {
			return false
		}
		b.gate.joined(wires[0].waiting.first().Seq)
		for i := range wires {
			b.takeFrom(i)
		}
		return true
	}
	for range wires {
		if b.turn = (b.turn + 1) % len(wires); wires[b.turn].waiting.first() != nil {
			b.takeFrom(b.turn)
			return true
		}
	}
	return false
}

func (b *inbox) takeFrom(i int) {
	w := b.task.wires[i]
	q := w.waiting.pop()
	b.task.inputs[i], b.taken = q.frame, b.task.chain.now()
	w.counts.wait.add(b.taken - q.since)
}

// close says that a wire brings no more frames.
func (b *inbox) close(w *wire) { b.update(func() { w.closed = true }) }

// abort wakes everybody for good.
func (b *inbox) abort() { b.update(func() { b.aborted = true }) }

// wake makes the reader look at its queues again.
func (b *inbox) wake() { b.update(func() {}) }

func (b *inbox) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	b.arrival.Signal()
	b.room.Broadcast()
}

// empty releases what an aborted run has left, once every chain has ended.
func (b *inbox) empty() {
	for _, w := range b.task.wires {
		for w.waiting.first() != nil {
			w.waiting.pop().frame.Release()
		}
	}
}

func (w *wire) ended() bool { return w.closed && w.waiting.first() == nil }

// ring is a queue of a fixed length.
type ring struct {
	slots       []queued
	head, count int
}

type queued struct {
	frame *frame.Frame
	since time.Duration
}

func (r *ring) full() bool { return r.count == len(r.slots) }

func (r *ring) first() *frame.Frame {
	if r.count == 0 {
		return nil
	}
	return r.slots[r.head].frame
}

func (r *ring) push(q queued) {
	r.slots[(r.head+r.count)%len(r.slots)] = q
	r.count++
}

func (r *ring) pop() queued {
	q := r.slots[r.head]
	r.head, r.count = (r.head+1)%len(r.slots), r.count-1
	return q
}
