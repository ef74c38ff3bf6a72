package pipeline

import "sync"

// loss is why a frame did not reach a reader.
type loss uint8

const (
	notLost loss = iota
	thinned      // by max_fps, which is no drop
	skipped      // by when, which is none either
	queueFull
	tooOld
	unmatched
	stageDown // its reader has failed
	losses
)

var dropReasons = map[loss]string{queueFull: "queue_full", tooOld: "max_age", unmatched: "unmatched", stageDown: "stage_down"}

// gate makes the branches of a join by sequence drop together. It remembers the frames that
// some branch has lost, so that nobody keeps them or waits for them. It also remembers those
// that a slow branch has chosen, which the other queues then keep: if each kept its own
// newest, two slow branches might never work on the same frame.
type gate struct {
	inbox *inbox

	mu     sync.Mutex
	passed uint64 // the join is done with every frame below this
	known  [4096]fate
}

type fate struct {
	seq    uint64
	lost   loss
	chosen bool
}

// worth ranks frames for a queue that must drop one.
func (f fate) worth() int {
	switch {
	case f.lost != notLost:
		return 0
	case f.chosen:
		return 2
	}
	return 1
}

func newGates(steps []*step) map[*step]*gate {
	gates := map[*step]*gate{}
	for _, s := range steps {
		if s.joinsBySequence() {
			gates[s] = &gate{}
		}
	}
	return gates
}

// slot returns the record of a frame, in place of one that is long gone.
func (g *gate) slot(seq uint64) *fate {
	f := &g.known[seq%uint64(len(g.known))]
	if f.seq != seq {
		*f = fate{seq: seq}
	}
	return f
}

func (g *gate) fate(seq uint64) fate {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := *g.slot(seq)
	if f.lost == notLost && seq < g.passed {
		f.lost = unmatched
	}
	return f
}

// choose records that a slow branch has started on a frame.
func (g *gate) choose(seq uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.slot(seq).chosen = true
}

// lose records that a frame will not reach the join by one of its branches.
func (g *gate) lose(seq uint64, why loss) {
	g.mu.Lock()
	f := g.slot(seq)
	news := f.lost == notLost
	if news {
		f.lost = why
	}
	g.mu.Unlock()
	if news {
		g.inbox.wake()
	}
}

// joined records that a frame has met its partners.
func (g *gate) joined(seq uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.passed = seq + 1
}
