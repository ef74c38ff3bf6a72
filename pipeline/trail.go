package pipeline

import (
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// trail records how far a source's frames have got at one point of a graph. Behind a file,
// it lets a reader wait for exactly the frames that will come, so that the outcome does not
// depend on which thread was faster. It lasts through every plan.
type trail struct {
	mu      sync.Mutex
	next    uint64        // every frame below this has arrived, or is lost
	time    time.Duration // of the last of those
	found   bool          // the latest frame that arrived had results
	marks   [4096]mark
	closed  bool
	waiters []*inbox
}

type mark struct {
	number uint64 // the frame's, plus one
	time   time.Duration
	found  bool
	down   bool // a stage that had failed lost it, which ends the results
}

func (t *trail) markOf(seq uint64) *mark { return &t.marks[seq%uint64(len(t.marks))] }

// arrive records a frame, which none of the earlier ones can follow.
func (t *trail) arrive(f *frame.Frame) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.next, t.found, *t.markOf(f.Seq) = f.Seq, !f.Results.Empty(), mark{number: f.Seq + 1, time: fileTime(f)}
	t.advance()
}

// lose records a frame that will not come, perhaps ahead of some that still may.
func (t *trail) lose(f *frame.Frame, why loss) {
	t.mu.Lock()
	if f.Seq >= t.next {
		*t.markOf(f.Seq) = mark{number: f.Seq + 1, time: fileTime(f), down: why == stageDown}
		t.advance()
	}
	t.mu.Unlock()
	t.wake()
}

func (t *trail) advance() {
	for m := t.markOf(t.next); m.number == t.next+1; m = t.markOf(t.next) {
		t.found = t.found && !m.down
		m.found, t.time = t.found, m.time
		t.next++
	}
}

// wake needs no inbox's lock to be held.
func (t *trail) wake() {
	for _, b := range t.waiters {
		b.wake()
	}
}

func (t *trail) close() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.wake()
}

// foundAt tells whether the latest frame up to this one had results, once that is known.
func (t *trail) foundAt(seq uint64) (found, known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if seq < t.next {
		return t.markOf(seq).found, true
	}
	return t.found, t.closed
}

// reached returns a time up to which no frame is still to come.
func (t *trail) reached() (time.Duration, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.time, t.next > 0
}

// nextNumber is that of a step's next frame, which is not 0 after a reload.
func (e *execution) nextNumber(s *step) uint64 {
	if s = s.numberer(); s.source != nil {
		return e.taps[s.node].next
	}
	return e.counts[s.node].own.seq
}

// layTrails gives a trail to each point that a reader waits on, and to the wires that lead there.
func (e *execution) layTrails() {
	lay := func(kept **trail, last *link, writer *step, waiter *inbox, laid map[*trail]bool) *trail {
		if *kept == nil {
			*kept = &trail{next: e.nextNumber(writer)}
		}
		t := *kept
		if !laid[t] {
			laid[t], t.closed, t.waiters = true, false, nil
			for k := last; k != nil; k = k.from.numberedBy() {
				e.wires[k].trails = append(e.wires[k].trails, t)
			}
		}
		t.waiters = append(t.waiters, waiter)
		return t
	}
	laid := map[*trail]bool{}
	for k, w := range e.wires {
		inbox := w.reader.chain.inbox
		if join := k.to.contract.Join; (join == ByTime || join == Latest) && !k.from.feed.Live {
			w.own = lay(&w.counts.trail, k, k.from, inbox, laid)
		}
		if k.awaits != nil {
			watched := e.tasks[k.awaits]
			watched.trail = lay(&watched.counts.trail, k.awaits.numberedBy(), k.awaits, inbox, laid)
			w.awaited = watched.trail
		}
	}
}
