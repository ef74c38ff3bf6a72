package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// A stage's failure is held in four places, each for its own span:
//
//   - health.state lasts through every plan, and is what the statistics show.
//   - task.down lasts from the failure until the stage's worker is closed.
//   - health.asleep asks the next plans to do without the buffers of a stage that makes its own.
//   - step.dormant marks the step in a plan that does so.

// How long a stage may take over a frame before it is reported, unless its watchdog says.
const (
	liveHang = 5 * time.Second
	fileHang = 30 * time.Second
)

func (s *step) isLive() bool {
	return slices.ContainsFunc(s.in, func(k *link) bool { return k.from.feed.Live })
}

func (s *step) restartsByDefault() bool { return s.isLive() && s.node.stage.Spec().Restarts }

func (s *step) deadline() *deadline {
	d := &deadline{after: cmp.Or(s.node.Watchdog, fileHang), fails: s.node.Watchdog > 0, what: "at one frame"}
	if s.isLive() {
		d.after = cmp.Or(s.node.Watchdog, liveHang)
	}
	d.stops = d.fails && (s.node.OnError == StopOnError || s.node.OnError == AutoOnError && !s.restartsByDefault())
	return d
}

// ownsPools reports whether a step's worker makes buffers, which cannot outlive it.
func (s *step) ownsPools() bool {
	return s.contract.Access == onGL && (!s.isSink() || slices.ContainsFunc(s.in, func(k *link) bool { return k.place.image != nil }))
}

func (t *task) isDown() bool { return t != nil && t.down.Load() }

func (t *task) policy(err error) OnError {
	if t.source != nil || t.inserted {
		return StopOnError
	}
	return t.chain.policy(t.node, err, t.restartsByDefault())
}

// begin starts the worker of a new plan, unless the stage is down.
func (t *task) begin() {
	h := &t.counts.health
	if t.inserted || !t.dormant && !h.is(Disabled) && (!h.is(Restarting) || t.ownsPools()) {
		if err := t.start(); err != nil {
			t.failed(err)
		} else if !t.inserted {
			h.move(Waiting, Running)
		}
	}
}

// attempt takes the inputs through the step if it is up, or can be brought up.
func (t *task) attempt(clock *time.Duration) {
	if t.worker == nil && !t.revive() || t.down.Load() {
		t.loseInputs(true)
		return
	}
	if err := t.process(clock); err != nil {
		if t.watch.expired() {
			err = fmt.Errorf("it took more than %v over one frame", t.frameDue.after)
		}
		t.loseInputs(false)
		t.releaseInputs()
		t.failed(err)
	} else if !t.inserted && t.counts.health.succeeded() {
		t.node.logger(t.chain.options.Log).Info("it works again")
	}
}

// loseInputs tells the joins ahead of frames that will go no further.
func (t *task) loseInputs(count bool) {
	t.forgetResults()
	for i, f := range t.inputs {
		switch {
		case f == nil:
		case count && t.contract.Join != Latest: // which gives a frame many times
			t.wires[i].lose(f, stageDown)
		default:
			t.wires[i].tell(f, stageDown)
		}
	}
}

// forgetResults closes each when that names the step, or one that its frames would have reached.
func (t *task) forgetResults() {
	t.counts.found.Store(false)
	for _, fused := range t.fusedCounts {
		fused.found.Store(false)
	}
	for _, w := range t.outlet.wires {
		if w.to.numberedBy() == w.link {
			w.reader.forgetResults()
		}
	}
}

// failed applies the stage's policy, on its chain's thread.
func (t *task) failed(err error) {
	c := t.chain
	if t.policy(err) != StopOnError {
		if broken := c.settle(); broken != nil {
			c.fail(t.node, errors.Join(err, broken))
			return
		}
	}
	if !t.goDown(err) || t.ownsPools() {
		return
	}
	// What fails while a failed stage is closed adds nothing.
	_ = t.close()
	_ = t.closeKept()
	t.down.Store(false)
}

// goDown reports whether the run outlives a failure. Any goroutine may call it. A stage that
// owns pools needs a plan without them.
func (t *task) goDown(err error) bool {
	c := t.chain
	policy := t.policy(err)
	if policy == StopOnError && c.drainsAfter(err) {
		t.down.Store(true)
		c.record(t.node.blame(err))
		c.wind()
		return false
	} else if policy == StopOnError {
		c.fail(t.node, err)
		return false
	}
	if t.down.Swap(true) {
		return true
	}
	longest := longestStageDelay
	if !t.isLive() {
		longest = 0 // a file does not wait, so every frame gets a try
	}
	if c.outlive(t.node, err, policy, longest); t.ownsPools() {
		t.counts.health.asleep.Store(true)
		c.planAgain()
	}
	return true
}

// settle waits for all that the chain has enqueued, which shows whether the device still works.
func (c *chain) settle() error {
	if c.stream == nil {
		return nil
	}
	if err := c.closeBatch(); err != nil {
		return err
	}
	fence, err := c.stream.Signal()
	if err != nil {
		return err
	}
	return fence.Wait(c.work, nil)
}

// revive starts a failed stage again if it is time, and reports whether it can take this frame.
func (t *task) revive() bool {
	h := &t.counts.health
	if t.down.Load() || !h.is(Restarting) || h.untilDue() > 0 || t.dormant && !h.asleep.Load() {
		return false
	}
	if err := t.start(); err != nil {
		t.failed(err)
		return false
	}
	if t.dormant { // that was a trial, which cost the other branches nothing
		_ = t.close()
		h.asleep.Store(false)
		t.chain.planAgain()
	}
	return !t.dormant
}

// lull takes a step's hands off its pixels, so that a plan needs nothing of its worker.
func (s *step) lull() {
	s.dormant, s.contract.Access = true, OnCPU
	s.notes = append(s.notes, "it has failed, and is given no pixels until it works again")
	for _, in := range s.in {
		in.access, in.ask.Memory, in.ask.Via = Untouched, frame.AutoMemory, frame.AutoVia
	}
}

// asleep lists the stages that a plan must lull.
func (r *term) asleep() (nodes []*Node) {
	for n, c := range r.counts {
		if c.health.asleep.Load() {
			nodes = append(nodes, n)
		}
	}
	return nodes
}
