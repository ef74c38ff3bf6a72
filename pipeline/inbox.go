package pipeline

import (
	"slices"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// inbox holds the queues in front of a chain's first step, and decides which frames meet.
type inbox struct {
	task   *task
	gate   *gate   // set if the step joins by sequence
	latest *latest // set if it takes the latest of each input, or goes on without some
	live   bool    // any input is

	mu       sync.Mutex
	arrival  sync.Cond // wakes the reader
	room     sync.Cond // wakes writers
	aborted  bool
	sleepers int // 1 while the reader waits

	turn  int           // the input that was served last
	taken time.Duration // when take last returned
}

func newInbox(t *task, g *gate) *inbox {
	b := &inbox{task: t, gate: g}
	b.arrival.L, b.room.L = &b.mu, &b.mu
	if g != nil {
		g.inbox = b
	}
	b.live = t.isLive()
	if join := t.contract.Join; join == Latest || join == ByTime && b.live && t.node.stage.Spec().Partial {
		b.latest = newLatest(b)
	}
	return b
}

// put takes over a reference, and applies the wire's policy if its queue is full.
func (b *inbox) put(w *wire, f *frame.Frame, r *receipt) {
	b.mu.Lock()
	if b.aborted {
		b.mu.Unlock()
		f.Release()
		return
	}
	w.waiting = append(w.waiting, queued{f, b.task.chain.now(), r.share()})
	if w.own != nil {
		w.own.arrive(f)
	}
	b.arrival.Signal()
	// The frame is in the queue while its writer waits, and a reader that is still waking up
	// counts as having taken one. Both save a turn between the two threads.
	for w.onFull == WaitOnFull && len(w.waiting) > w.length+b.sleepers && !b.aborted {
		b.room.Wait()
	}
	var lost queued
	if w.onFull != WaitOnFull && len(w.waiting) > w.length {
		lost, w.slow = w.remove(w.victim()), slowTakes
	}
	b.mu.Unlock()
	if lost.frame != nil {
		w.drop(lost.frame, queueFull)
		lost.receipt.end(true)
	}
}

// take waits for the step's next inputs and sets them. It returns false at the end.
func (b *inbox) take() bool {
	if b.latest != nil {
		defer b.latest.releaseSpent()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for !b.aborted {
		if w, why := b.findUseless(); w != nil {
			q := w.remove(0)
			b.room.Broadcast()
			b.mu.Unlock()
			w.drop(q.frame, why)
			q.receipt.end(true)
			b.mu.Lock()
		} else if b.takeReady() {
			b.room.Broadcast()
			return true
		} else if slices.ContainsFunc(b.task.wires, (*wire).isRefused) {
			continue // takeReady has come to a frame that must go first
		} else if b.latest != nil && len(b.latest.spent) > 0 {
			b.mu.Unlock()
			b.latest.releaseSpent()
			b.mu.Lock()
		} else if slices.ContainsFunc(b.task.wires, func(w *wire) bool { return !w.ended() }) {
			b.sleepers = 1
			b.arrival.Wait()
			b.sleepers = 0
		} else {
			break
		}
	}
	return false
}

// findUseless finds a wire whose first frame is too old, or of no use to the join ahead.
func (b *inbox) findUseless() (*wire, loss) {
	for _, w := range b.task.wires {
		f := w.first()
		if f == nil {
			continue
		}
		if w.isStale(f) {
			return w, tooOld
		}
		if why := w.doom(f); why != notLost {
			return w, why
		}
		if w.isRefused() {
			return w, w.verdict
		}
		if b.task.contract.Join == ByTime {
			if why := b.hopeless(w); why != notLost {
				return w, why
			}
		}
		if b.gate == nil {
			continue
		}
		if why := b.gate.fate(f.Seq).lost; why != notLost {
			return w, why
		}
		for _, other := range b.task.wires {
			if next := other.first(); other.ended() || next != nil && next.Seq > f.Seq {
				return w, unmatched
			}
		}
		if w.onFull == DropOldest && b.complete(w) > w.length-w.skew {
			return w, queueFull
		}
	}
	return nil, notLost
}

// complete counts a wire's frames that have all their partners.
func (b *inbox) complete(w *wire) (count int) {
	for _, e := range w.waiting {
		if !slices.ContainsFunc(b.task.wires, func(other *wire) bool { return !other.has(e.frame.Seq) }) {
			count++
		}
	}
	return count
}

func (b *inbox) takeReady() bool {
	wires := b.task.wires
	switch {
	case b.latest != nil:
		return b.latest.takeReady()
	case b.task.contract.Join == ByTime:
		return b.takeMatched()
	case b.gate != nil:
		if slices.ContainsFunc(wires, func(w *wire) bool { return w.ready() == nil }) {
			return false
		}
		b.gate.joined(wires[0].first().Seq)
		for i := range wires {
			b.task.inputs[i] = b.takeFrom(i)
		}
		return true
	}
	for range wires {
		if b.turn = (b.turn + 1) % len(wires); wires[b.turn].ready() != nil {
			b.task.inputs[b.turn] = b.takeFrom(b.turn)
			return true
		}
	}
	return false
}

func (b *inbox) takeFrom(i int) *frame.Frame {
	w := b.task.wires[i]
	q := w.remove(0)
	b.task.chain.owe(q.receipt)
	b.taken = b.task.chain.now()
	w.counts.wait.add(b.taken - q.since)
	w.trace.waited(q, b.taken)
	if w.slow > 0 {
		w.slow--
		for _, g := range w.gates {
			g.choose(q.frame.Seq)
		}
	}
	return q.frame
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
	if b.latest != nil {
		b.latest.close()
	}
	for _, w := range b.task.wires {
		for w.first() != nil {
			q := w.remove(0)
			q.frame.Release()
			q.receipt.end(false)
		}
	}
}
