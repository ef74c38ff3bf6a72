package pipeline

import (
	"math"
	"slices"
	"sync"
)

// loss is why a frame did not reach a reader.
type loss uint8

const (
	notLost loss = iota
	thinned      // by max_fps, which is no drop
	queueFull
	tooOld
	unmatched
	losses
)

var dropReasons = map[loss]string{queueFull: "queue_full", tooOld: "max_age", unmatched: "unmatched"}

// gate makes the branches of a join by sequence drop together. If each dropped on its own,
// two slow branches could keep different frames for ever, and a join that waited for a lost
// frame could block its source.
//
// So the gate admits only as many frames as every queue on the way can hold, and remembers
// which frames some branch has lost.
type gate struct {
	inbox *inbox
	limit int

	mu       sync.Mutex
	admitted []uint64 // on their way; kept only if there is a limit
	passed   uint64   // the join is done with every frame below this
	lost     [4096]lostFrame
}

type lostFrame struct {
	seq uint64
	why loss
}

const noLimit = math.MaxInt

func newGates(l *layout) map[*step]*gate {
	gates := map[*step]*gate{}
	for _, s := range l.steps {
		if s.joinsBySequence() {
			gates[s] = &gate{limit: noLimit}
		}
	}
	for _, s := range l.steps {
		for _, k := range s.in {
			if g := gates[k.serves]; g != nil && k.queue > 0 && k.onFull != Wait {
				g.limit = min(g.limit, k.queue)
			}
		}
	}
	return gates
}

// admit says whether a frame may go on towards the join. Every branch gets one answer.
func (g *gate) admit(seq uint64) loss {
	g.mu.Lock()
	defer g.mu.Unlock()
	if why := g.lookUp(seq); why != notLost || g.limit == noLimit || slices.Contains(g.admitted, seq) {
		return why
	}
	if len(g.admitted) >= g.limit {
		return queueFull
	}
	g.admitted = append(g.admitted, seq)
	return notLost
}

// lose records that a frame will not reach the join by one of its branches.
func (g *gate) lose(seq uint64, why loss) {
	g.mu.Lock()
	known := g.lookUp(seq) != notLost
	if !known {
		g.lost[seq%uint64(len(g.lost))] = lostFrame{seq, why}
		g.admitted = slices.DeleteFunc(g.admitted, func(s uint64) bool { return s == seq })
	}
	g.mu.Unlock()
	if !known {
		g.inbox.wake()
	}
}

// joined records that a frame has met its partners.
func (g *gate) joined(seq uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.passed = seq + 1
	g.admitted = slices.DeleteFunc(g.admitted, func(s uint64) bool { return s <= seq })
}

// fate says why a frame cannot be joined any more, if that is so.
func (g *gate) fate(seq uint64) loss {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.lookUp(seq)
}

func (g *gate) lookUp(seq uint64) loss {
	if slot := g.lost[seq%uint64(len(g.lost))]; slot.seq == seq && slot.why != notLost {
		return slot.why
	}
	if seq < g.passed {
		return unmatched
	}
	return notLost
}
