package pipeline

import (
	"cmp"
	"errors"
	"io"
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

	fusedCounts []*stageCounts

	inputs []*frame.Frame // as they arrive, with a reference each
	given  []*frame.Frame // as the worker sees them
	writes frame.Stream   // the chain's stream if the output is written on the GPU, else nil
}

func (t *task) start() (err error) {
	defer catch(&err)
	c := t.chain
	env := &Env{
		Name: t.node.name, Log: c.options.Log.With("stage", t.node.name), Device: c.device, Stream: c.stream,
		stop: c.stop, stopping: c.reading, kept: c.kept[t.node],
		pool:   func(input int) *frame.Pool { return c.pools[cmp.Or(t.in[input].staging, t.in[input].place)] },
		copied: func(input, bytes int) { t.wires[input].counts.copied(bytes) },
	}
	if t.inserted {
		env.kept = new(io.Closer)
	}
	if !t.isSink() {
		env.Target = t.places[0].drawn
	}
	if c.layout.runsOnGPU(t.step) {
		t.writes = c.stream
	}
	if t.launch != (choice{}) {
		env.Stream = &shapedStream{c.stream, t.launch}
	}
	for _, w := range t.wires {
		env.Inputs = append(env.Inputs, Port{Feed: w.from.feed, Via: w.handOver()})
		if c.layout.readsOnGPU(w.link) {
			w.reads = c.stream
		}
	}
	t.given = make([]*frame.Frame, len(t.inputs))
	worker, err := t.contract.Work.Start(env)
	if err == nil {
		t.worker = worker
	}
	return err
}

// process runs the step on its inputs. The clock holds the time at which it may start, and
// is moved to its finish.
func (t *task) process(clock *time.Duration) (err error) {
	defer catch(&err)
	c := t.chain
	var meta *frame.Meta
	for i, f := range t.inputs {
		if t.given[i] = nil; f == nil {
			continue
		}
		if meta == nil {
			meta = &f.Meta
		}
		if t.given[i], err = t.wires[i].begin(c.work, f); err != nil {
			return err
		}
	}
	var out *frame.Frame
	if !t.isSink() {
		if out, err = c.pools[t.places[0]].Get(c.work); err != nil {
			return err
		}
		defer out.Release()
		out.Meta, out.View = *meta, t.feed.View
		if err := beginWrite(c.work, t.writes, out); err != nil {
			return err
		}
	}
	if t.opensBatch {
		c.openBatch()
	}
	if err := t.worker.Process(c.work, t.given, out); err != nil {
		return err
	}
	if err := t.fence(out); err != nil {
		return err
	}
	if t.closesBatch {
		if err := c.closeBatch(); err != nil {
			return err
		}
	}
	if !t.inserted { // a conversion's time counts towards its reader
		now, captured := c.now(), meta.Captured.Sub(c.epoch)
		t.counts.count(*clock, now, captured)
		for _, fused := range t.fusedCounts {
			fused.inputs[0].frames.Add(1)
			fused.count(now, now, captured)
		}
		*clock = now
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
