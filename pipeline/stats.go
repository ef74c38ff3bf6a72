package pipeline

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// stageCounts has one writer, the stage's chain, and lasts through every plan of a term.
type stageCounts struct {
	*tally
	inputs []edgeCounts
	trail  *trail
	worker atomic.Pointer[health] // of the stage that does its work, if it is fused
	skewed atomic.Bool            // it joins by time, or the latest
}

// tally is the part of a stage's counts that carries on after a reload.
type tally struct {
	frames        atomic.Uint64
	copies        atomic.Uint64 // inside a source
	peekCopies    atomic.Uint64 // from any goroutine
	begun         atomic.Int64  // the start of the first frame, as a time of the run
	first, last   atomic.Int64  // the finish of the first and the latest frame
	busy, latency histogram
	skew          histogram // between the frames that meet in it

	found  atomic.Bool // its latest frame has results
	own    numbering
	health health
}

func newCounts(inputs int) *stageCounts {
	c := &stageCounts{tally: new(tally), inputs: make([]edgeCounts, inputs)}
	for i := range c.inputs {
		c.inputs[i].edgeTally = new(edgeTally)
	}
	return c
}

func (c *stageCounts) count(start, finish, captured time.Duration) {
	if c.frames.Load() == 0 {
		c.begun.Store(int64(start))
		c.first.Store(int64(finish))
	}
	c.last.Store(int64(finish))
	c.frames.Add(1)
	c.busy.add(finish - start)
	c.latency.add(finish - captured)
}

type edgeCounts struct {
	*edgeTally
	trail    *trail
	thinner  thinner     // of its max_fps, wherever a plan applies that
	optional atomic.Bool // its reader works on without its frames
}

type edgeTally struct {
	frames        atomic.Uint64
	copies, bytes atomic.Uint64
	lost          [losses]atomic.Uint64
	wait          histogram

	mu       sync.Mutex
	byReader map[string]uint64 // drops, under the reader's own reasons
}

func (c *edgeCounts) dropped(reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byReader == nil {
		c.byReader = map[string]uint64{}
	}
	c.byReader[reason]++
}

func (c *edgeCounts) copied(bytes int) {
	c.copies.Add(1)
	c.bytes.Add(uint64(bytes))
}

// Stats returns the counts so far. It lists edges once there is a plan.
func (r *Run) Stats() Stats { return r.current.Load().stats() }

func (r *term) stats() Stats {
	stats := Stats{Backend: r.graph.Backend, Stages: map[string]StageStats{}, Edges: []EdgeStats{}}
	first, last := int64(math.MaxInt64), int64(0)
	inputs := map[[2]string]*edgeCounts{}
	for n, c := range r.counts {
		s := StageStats{Frames: c.frames.Load(), Copies: c.copies.Load(), Busy: c.busy.spread(), Latency: c.latency.spread()}
		s.PeekCopies = c.peekCopies.Load()
		if s.Frames > 0 {
			first, last = min(first, c.begun.Load()), max(last, c.last.Load())
		}
		if span := time.Duration(c.last.Load() - c.first.Load()); s.Frames > 1 && span > 0 {
			s.FPS = float64(s.Frames-1) / span.Seconds()
		}
		if c.skewed.Load() {
			s.Skew = new(c.skew.spread())
		}
		if tap := r.taps[n]; tap != nil {
			progress := tap.line.Progress()
			s.DriverDropped, s.Progress = &progress.DriverDropped, progress.Done
		}
		if c.health.report(&s); c.worker.Load() != nil {
			var worker StageStats
			c.worker.Load().report(&worker)
			s.State = worker.State
		}
		stats.Stages[n.name] = s
		for i, e := range n.from {
			inputs[[2]string{e.Stage, n.name}] = &c.inputs[i]
		}
	}
	stats.Seconds = time.Duration(max(last-first, 0)).Seconds()
	if m := r.surveyed.Load(); m != nil {
		stats.Backend = m.backend()
	}
	if p := r.plan.Load(); p != nil {
		for _, e := range p.Edges {
			stats.Edges = append(stats.Edges, inputs[[2]string{e.From, e.To}].report(e))
		}
	}
	return stats
}

func (c *edgeCounts) report(p EdgePlan) EdgeStats {
	e := EdgeStats{
		EdgePlan: p, Frames: c.frames.Load(), Wait: c.wait.spread(), DroppedBy: map[string]uint64{}, Skipped: c.lost[skipped].Load(),
		Copied: c.copies.Load(), CopiedBytes: c.bytes.Load(),
	}
	for why, name := range dropReasons {
		if count := c.lost[why].Load(); count > 0 {
			e.Dropped += count
			e.DroppedBy[name] = count
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for reason, count := range c.byReader {
		e.Dropped += count
		e.DroppedBy[reason] += count
	}
	return e
}
