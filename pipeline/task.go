package pipeline

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// task is a step at work.
type task struct {
	*step
	chain  *chain
	counts *stageCounts
	wires  []*wire
	outlet *outlet
	worker Worker      // nil while the stage is down
	down   atomic.Bool // it has failed, and what it has open is yet to be closed

	watch    *watch
	frameDue *deadline
	trace    *stepTrace

	fusedCounts []*stageCounts
	trail       *trail // set if an edge awaits its results
	aliases     aliases
	peeks       peeks

	inputs []*frame.Frame // as they arrive, with a reference each
	given  []*frame.Frame // as the worker sees them
	writes frame.Stream   // the chain's stream if the output is written on the GPU, else nil
}

func (t *task) start() (err error) {
	defer catch(&err)
	c := t.chain
	env := &Env{
		Name: t.node.name, Log: t.node.logger(c.options.Log), Device: c.device, Stream: c.stream,
		Triggers: c.triggersOf(t.node),
		run:      c.Run, kept: c.kept[t.node],
		pool:    t.poolOf,
		dropped: func(input int, reason string) { t.counts.inputs[input].dropped(reason) },
		copied: func(input, bytes int) {
			t.counts.inputs[input].copied(bytes)
			t.trace.copiedInside(bytes)
		},
	}
	if t.inserted {
		env.kept = new(io.Closer)
	}
	if !t.isSink() {
		env.target = t.places[0].drawn
	}
	if c.layout.runsOnGPU(t.step) && !t.contract.Passes {
		t.writes = c.stream
	}
	if t.launch != (choice{}) {
		env.Stream = &shapedStream{c.stream, t.launch}
	}
	env.Inputs, t.given = make([]Port, t.arity()), make([]*frame.Frame, t.arity())
	for _, w := range t.wires {
		env.Inputs[w.position()] = Port{Feed: w.feed(), Via: w.handOver()}
		env.Inputs[w.position()].Stage = w.route.writer()
		if c.layout.readsOnGPU(w.link) {
			w.reads = c.stream
		}
	}
	if t.dormant { // the ways that need no buffers of the worker's
		for i := range env.Inputs {
			env.Inputs[i].Via = frame.GLUpload
		}
		if !t.isSink() {
			env.target = frame.GLReadback
		}
	}
	t.watch.enter(starting)
	defer t.watch.leave()
	worker, err := t.contract.Work.Start(env)
	if err == nil {
		t.worker = worker
	}
	return err
}

// poolOf is the pool that an input's frames come from, if there is one.
func (t *task) poolOf(input int) *frame.Pool {
	i := slices.IndexFunc(t.in, func(k *link) bool { return k.position() == input })
	if i < 0 {
		return nil
	}
	p := cmp.Or(t.in[i].staging, t.in[i].place)
	if writer := t.in[i].from; p.borrowed && writer.contract.Passes {
		return t.chain.execution.tasks[writer].poolOf(0)
	}
	return t.chain.pools[p]
}

// process runs the step on its inputs. The clock holds the time at which it may start, and
// is moved to its finish.
func (t *task) process(clock *time.Duration) (err error) {
	defer catch(&err)
	c := t.chain
	t.trace.begin(nil)
	defer t.trace.abandon()
	var captured time.Time
	for i, f := range t.inputs {
		given := &t.given[t.wires[i].position()]
		if *given = nil; f == nil {
			continue
		}
		if captured.IsZero() {
			captured = f.Captured
		}
		if *given, err = t.wires[i].begin(c.work, f); err != nil {
			return err
		}
	}
	var out *frame.Frame
	if !t.isSink() {
		if out, err = t.newOutput(c.work); err != nil {
			return err
		}
		defer out.Release()
		captured = out.Captured
		if err := beginWrite(c.work, t.writes, out); err != nil {
			return err
		}
	}
	if t.opensBatch {
		c.openBatch()
	}
	if err := t.work(out); err != nil {
		return err
	}
	if t.closesBatch {
		if err := c.closeBatch(); err != nil {
			return err
		}
	}
	t.trace.end(out)
	if !t.inserted { // a conversion's time counts towards its reader
		now, captured := c.now(), captured.Sub(c.epoch)
		t.counts.count(*clock, now, captured)
		for _, fused := range t.fusedCounts {
			fused.inputs[0].frames.Add(1)
			fused.count(now, now, captured)
		}
		if *clock = now; out != nil {
			t.announce(out)
		}
	}
	if t.peek(out); out != nil {
		_, err = t.outlet.send(c.work, out)
	}
	return err
}

// work calls the worker under its watch. What a failed call has enqueued is fenced too.
func (t *task) work(out *frame.Frame) error {
	ctx := t.chain.work
	if t.frameDue.fails {
		ctx = t.watch.within(ctx)
	}
	t.watch.enter(t.frameDue)
	defer t.watch.leave()
	t.chain.timer.startWork(t)
	err := safely(func() error { return t.worker.Process(ctx, t.given, out) })
	t.chain.timer.stop()
	if err != nil && t.policy(err) == StopOnError {
		return err
	}
	return cmp.Or(err, t.fence(out))
}

// fence marks the end of the step's work on its frames. A sink waits for it, which keeps
// the CPU from running ahead of the GPU and makes its latency true.
func (t *task) fence(out *frame.Frame) (err error) {
	stream := t.writes
	for _, w := range t.wires {
		if w.reads != nil && w.used != nil {
			stream, err = w.reads, errors.Join(err, w.end(t.chain.work))
		}
	}
	if out != nil {
		err = errors.Join(err, detach(t.writes, out))
	}
	var fence frame.Fence
	if stream != nil && err == nil {
		fence, err = stream.Signal()
	}
	for _, w := range t.wires {
		w.fenced(fence)
	}
	if out != nil {
		out.EndWrite(fence)
	} else if err == nil {
		err = fence.Wait(t.chain.work, nil)
	}
	return err
}

func (t *task) releaseInputs() {
	for i, f := range t.inputs {
		if f != nil {
			t.wires[i].abandon()
			t.inputs[i] = nil
			f.Release()
		}
	}
}

func (t *task) close() (err error) {
	if worker := t.worker; worker != nil {
		t.worker, err = nil, t.watch.during(closing, worker.Close)
	}
	for _, w := range t.wires {
		if conduit := w.conduit; conduit != nil {
			w.conduit, err = nil, errors.Join(err, conduit.Close())
		}
	}
	return err
}

func (t *task) closeKept() error {
	return t.watch.during(closing, func() error { return t.chain.closeKept(t.node) })
}
