package pipeline

import (
	"cmp"
	"errors"
	"io"
	"slices"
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
	worker Worker
	trace  *stepTrace

	fusedCounts []*stageCounts
	trail       *trail // set if an edge awaits its results
	aliases     aliases

	inputs []*frame.Frame // as they arrive, with a reference each
	given  []*frame.Frame // as the worker sees them
	writes frame.Stream   // the chain's stream if the output is written on the GPU, else nil
}

func (t *task) start() (err error) {
	defer catch(&err)
	c := t.chain
	env := &Env{
		Name: t.node.name, Log: t.node.logger(c.options.Log), Again: t.counts.frames.Load() > 0, Device: c.device, Stream: c.stream,
		stop: c.stop, stopping: c.reading, kept: c.kept[t.node],
		pool: t.poolOf,
		copied: func(input, bytes int) {
			t.counts.inputs[input].copied(bytes)
			t.trace.copiedInside(bytes)
		},
	}
	if t.inserted {
		env.kept = new(io.Closer)
	}
	if !t.isSink() {
		env.Target = t.places[0].drawn
	}
	if c.layout.runsOnGPU(t.step) && !t.contract.Passes {
		t.writes = c.stream
	}
	if t.launch != (choice{}) {
		env.Stream = &shapedStream{c.stream, t.launch}
	}
	env.Inputs, t.given = make([]Port, t.arity()), make([]*frame.Frame, t.arity())
	for _, w := range t.wires {
		env.Inputs[w.position()] = Port{Feed: w.from.feed, Via: w.handOver()}
		env.Inputs[w.position()].Stage = w.route.writer()
		if c.layout.readsOnGPU(w.link) {
			w.reads = c.stream
		}
	}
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
	c.timer.startWork(t)
	if err := t.worker.Process(c.work, t.given, out); err != nil {
		return err
	}
	c.timer.stop()
	if err := t.fence(out); err != nil {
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
	if out != nil {
		_, err = t.outlet.send(c.work, out)
	}
	return err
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
	if t.worker != nil {
		err = safely(t.worker.Close)
	}
	for _, w := range t.wires {
		if w.conduit != nil {
			err = errors.Join(err, w.conduit.Close())
		}
	}
	return err
}
