package pipeline

import (
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
)

// chain is a source, or a row of steps with no queue between them. It has one goroutine
// and one stream.
type chain struct {
	*execution
	tasks  []*task
	inbox  *inbox
	stream frame.Stream   // nil without a device
	batch  driver.Batcher // the stream, while it gathers launches
	owed   *receipt       // of the frames that it is working on

	tracing *stepTrace // of the step at work
	timer   *gpuTrace
}

func (c *chain) run(started func(), pooled <-chan struct{}) {
	head := c.tasks[0]
	if head.source == nil {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
	started = sync.OnceFunc(started)
	returned := false
	defer func() {
		if !returned {
			c.fail(head.node, errors.New("a stage of its chain ended the goroutine"))
		}
		started()
		c.finish()
	}()

	c.start()
	started()
	<-pooled
	if head.source != nil {
		c.pour(head)
	} else {
		for c.work.Err() == nil && c.inbox.take() {
			c.pass()
			c.pay()
		}
	}
	returned = true
}

func (c *chain) start() {
	if c.device != nil {
		var err error
		if c.stream, err = c.device.NewStream(); err == nil {
			err = c.stream.Bind()
		}
		c.failOn(c.tasks[0].node, err)
	}
	for _, t := range c.tasks {
		if t.source == nil && c.work.Err() == nil {
			t.begin()
		}
	}
}

// pass takes the first step's inputs through the chain. Those are released last, because
// giving a source's buffer back waits for the GPU.
func (c *chain) pass() {
	defer func() {
		c.failOn(c.tasks[0].node, c.closeBatch()) // if the frame ended in the middle of one
		c.tasks[0].releaseInputs()
	}()
	clock := c.inbox.taken
	for i, t := range c.tasks {
		if i > 0 && t.inputs[0] == nil {
			return // dropped, thinned or failed on the way
		}
		if t.attempt(&clock); i > 0 {
			t.releaseInputs()
		}
	}
}

func (c *chain) openBatch() {
	if c.batch, _ = c.stream.(driver.Batcher); c.batch != nil {
		c.batch.Gather()
	}
}

func (c *chain) closeBatch() (err error) {
	if c.batch != nil {
		c.timer.startRow()
		err, c.batch = c.batch.Flush(), nil
		c.timer.stop()
	}
	return err
}

func (c *chain) finish() {
	c.pay()
	for _, w := range c.tasks[len(c.tasks)-1].outlet.wires {
		w.reader.chain.inbox.close(w)
	}
	for _, t := range slices.Backward(c.tasks) {
		if t.releaseInputs(); t.trail != nil {
			t.trail.close()
		}
		if err := t.close(); err != nil && !t.isDown() {
			t.goDown(err)
		}
		// Files are finished now, whatever a stage of another chain is stuck in. A window may have pools yet.
		if c.stopping.Err() != nil && !t.inserted && t.contract.Access != onGL && !t.dormant && !t.node.stage.Spec().Exports {
			if err := t.closeKept(); err != nil {
				c.record(t.node.blame(err))
			}
		}
	}
	if c.stream != nil {
		c.failOn(c.tasks[0].node, c.stream.Close())
		c.failOn(c.tasks[0].node, c.timer.close())
	}
}
