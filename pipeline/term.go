package pipeline

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/eglpipe/eglpipe/frame"
)

// term is one graph's time in a run. Each reload begins another.
type term struct {
	*Run
	graph *Graph

	// Ending work abandons the frames on their way; ending reading lets them drain.
	work, reading context.Context
	abort, stop   context.CancelFunc

	machine *Machine
	device  frame.Device
	taps    map[*Node]*tap
	kept    map[*Node]*io.Closer
	counts  map[*Node]*stageCounts
	files   map[*Node]string // the state of each stage's input files at the start
	watches watches

	surveyed atomic.Pointer[Machine] // machine, for other goroutines
	plan     atomic.Pointer[Plan]
	planning sync.Mutex        // guards openings
	openings map[*Node]opening // of the parts that have started

	reloaded bool        // frames have flowed in an earlier term
	passing  atomic.Bool // its end would not be the run's: it is on trial, or being replaced
	stuck    atomic.Bool // a stage has not returned, so nothing that it may use can be freed
	ended    chan struct{}

	mu  sync.Mutex
	err error // the first failure, which the others follow from
	// spared is the loss of a source that the rest can do without. It is the run's result, but ends nothing.
	spared atomic.Pointer[Error]
}

func (r *Run) newTerm(g *Graph) *term {
	t := &term{
		Run: r, graph: g, ended: make(chan struct{}),
		taps: map[*Node]*tap{}, kept: map[*Node]*io.Closer{}, counts: map[*Node]*stageCounts{},
		files: map[*Node]string{}, openings: map[*Node]opening{},
	}
	t.work, t.abort = context.WithCancel(r.caller)
	t.reading, t.stop = context.WithCancel(r.stopping)
	for _, n := range g.nodes {
		t.kept[n], t.counts[n] = new(io.Closer), newCounts(len(n.from))
		if _, ok := n.stage.(Source); ok {
			t.taps[n] = &tap{node: n, line: &lifeline{}}
		}
	}
	return t
}

// prepare holds a valid graph against the machine, before any source is opened. It takes the
// device of lender, if that is set.
func (r *term) prepare(lender *term) error {
	for _, n := range r.graph.nodes {
		r.files[n] = n.fileStates()
	}
	if lender != nil {
		r.machine, r.device = r.graph.surveyWith(lender.device, lender.machine.NoGPU), lender.device
	} else {
		r.machine, r.device = r.graph.survey()
	}
	r.surveyed.Store(r.machine)
	if err := r.graph.checkStages(r.machine); err != nil {
		return err
	}
	return r.graph.checkMachine(r.machine)
}

// launch starts the frames. Once they have ended, or a stage is stuck for good, it closes ended.
func (r *term) launch() {
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		r.runParts()
	}()
	go func() {
		defer close(r.ended)
		r.patrol(finished)
	}()
}

func (r *term) close() {
	defer r.abort()
	if r.stop(); r.stuck.Load() {
		return
	}
	for _, n := range r.graph.nodes {
		r.counts[n].health.move(Running, Ended)
		if tap := r.taps[n]; tap != nil {
			r.failOn(n, r.closeInTime(r.stopping, n, tap.close))
		}
		r.failOn(n, r.closeInTime(r.stopping, n, func() error { return r.closeKept(n) }))
	}
	if r.device != nil && !r.stuck.Load() && r.surveyed.Load() != nil { // else it is only lent
		r.record(r.device.Close())
	}
}

func (r *term) closeKept(n *Node) error {
	kept := *r.kept[n]
	if kept == nil {
		return nil
	}
	*r.kept[n] = nil
	return safely(kept.Close)
}

// fail ends the term at once because of a stage.
func (r *term) fail(n *Node, err error) {
	if fault := r.graph.blameFault(r.device, err); fault != nil {
		r.mu.Lock()
		if !errors.Is(r.err, errFault) { // any earlier failure may only have followed from it
			r.err = fault
		}
		r.mu.Unlock()
	} else if cancelled := r.work.Err(); cancelled == nil || !errors.Is(err, cancelled) {
		r.record(n.blame(err))
	}
	r.wind()
	r.abort()
}

func (r *term) failOn(n *Node, err error) {
	if err != nil {
		r.fail(n, err)
	}
}

// wind ends the sources after a failure, and with them the run, unless another term may follow.
func (r *term) wind() {
	if r.stop(); !r.passing.Load() {
		r.Stop()
	}
}

func (r *term) record(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = err
	}
}

func (r *term) failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}
