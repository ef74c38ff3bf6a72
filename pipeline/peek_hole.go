package pipeline

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// peekLinger is how long a peephole keeps its buffers after a look.
const peekLinger = 5 * time.Second

// peeks is a task's side of its peepholes.
type peeks struct {
	wanted atomic.Int32 // orders that wait for a frame
	holes  []*peephole
}

// peek is called on the chain's thread with each finished frame, which is nil for a sink, before
// any reader has it and while the inputs are still held.
func (t *task) peek(out *frame.Frame) {
	if t.peeks.wanted.Load() > 0 {
		for _, h := range t.peeks.holes {
			h.serve(out)
		}
	}
}

// peephole is the way to one stage's frames in one plan.
type peephole struct {
	node    *Node
	counts  *stageCounts
	task    *task  // on whose thread the frames pass
	input   *link  // they are this link's, or if it is nil the task's output
	unfused []step // what makes the stage's own frames of those

	order  atomic.Pointer[frame.Frame] // to be filled, by whoever takes it out
	filled chan error
	closed chan struct{}

	turn chan struct{} // has a token during a look, which guards the rest
	room *darkroom
	idle *time.Timer
}

func newPeephole(n *Node, counts *stageCounts, t *task, input *link) *peephole {
	return &peephole{
		node: n, counts: counts, task: t, input: input,
		filled: make(chan error, 1), closed: make(chan struct{}), turn: make(chan struct{}, 1),
	}
}

// writer is the step that has made the frames which pass.
func (h *peephole) writer() *step {
	if h.input != nil {
		return h.input.from
	}
	return h.task.step
}

// memory is what the chain copies into. Where the GPU can reach a frame, that is its own memory,
// so the chain only enqueues. Managed memory stays with the processor that has just used it.
func (h *peephole) memory() frame.Memory {
	l, p := h.task.chain.layout, h.writer().places[0]
	usedByGPU := l.runsOnGPU(h.task.step)
	if h.input != nil {
		p, usedByGPU = h.input.place, l.readsOnGPU(h.input)
	}
	if p.onGPU() || p.memory == ZeroCopy && l.machine.GPU != nil || p.memory == Managed && usedByGPU {
		return DeviceMemory
	}
	return Host
}

// serve fills the order, if there is one.
func (h *peephole) serve(f *frame.Frame) {
	if h.input != nil {
		f = h.task.inputs[0]
	}
	if f == nil {
		return
	}
	if order := h.order.Swap(nil); order != nil {
		c := h.task.chain
		c.failOn(h.task.node, c.closeBatch()) // a stream that gathers launches takes no copy
		h.filled <- safely(func() error { return h.copy(c.work, c.stream, order, f) })
	}
}

// copy makes and counts a copy, on s if either side is in the GPU's memory.
func (h *peephole) copy(ctx context.Context, s frame.Stream, dst, src *frame.Frame) error {
	describeLike(dst, src)
	h.counts.peekCopies.Add(1)
	if p := &src.Planes[0]; dst.Memory == DeviceMemory || p.Data == nil && (p.Ptr != 0 || p.Array != 0) {
		return copyOnGPU(ctx, s, nil, dst, src)
	}
	return copyOnCPU(ctx, dst, src)
}

// look returns the next frame. The work has a goroutine of its own, so that the caller can leave
// while a copy is under way.
func (h *peephole) look(ctx context.Context) (*frame.Frame, error) {
	if origin := h.writer().painter(); origin.source != nil && origin.source.NoPixels {
		return nil, fmt.Errorf("%w: %s is not decoded, because its readers take only its packets; add one that reads pixels, such as discard",
			ErrNoPicture, origin.node.name)
	}
	select {
	case h.turn <- struct{}{}:
	case <-h.closed:
		return nil, errPlanEnded
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var f *frame.Frame
	done := make(chan error, 1)
	go func() {
		defer func() { <-h.turn }()
		done <- safely(func() (err error) {
			f, err = h.take(ctx)
			return err
		})
	}()
	select {
	case err := <-done:
		return f, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (h *peephole) take(ctx context.Context) (*frame.Frame, error) {
	if h.room == nil {
		h.room = &darkroom{hole: h}
		h.idle = time.AfterFunc(peekLinger, h.rest)
	}
	defer h.idle.Reset(peekLinger)
	f, err := h.room.blank(h.writer().feed.Format, h.memory())
	if err != nil {
		return nil, err
	}
	defer f.Release()
	if err := h.await(ctx, f); err != nil {
		return nil, err
	}
	runtime.LockOSThread() // as for any worker
	defer runtime.UnlockOSThread()
	return h.room.develop(f)
}

// await has the chain fill a frame.
func (h *peephole) await(ctx context.Context, f *frame.Frame) (err error) {
	h.order.Store(f)
	h.task.peeks.wanted.Add(1)
	defer h.task.peeks.wanted.Add(-1)
	select {
	case err := <-h.filled:
		return err
	case <-h.closed:
		err = errPlanEnded
	case <-ctx.Done():
		err = ctx.Err()
	}
	if h.order.Swap(nil) == nil {
		return <-h.filled // the chain has begun
	}
	return err
}

// rest gives the buffers back, unless somebody is looking.
func (h *peephole) rest() {
	select {
	case h.turn <- struct{}{}:
		h.emptyRoom()
		<-h.turn
	default:
	}
}

// close keeps the turn for ever, so that nothing uses the device after its plan.
func (h *peephole) close() {
	close(h.closed)
	h.turn <- struct{}{}
	h.emptyRoom()
}

func (h *peephole) emptyRoom() {
	if h.room == nil {
		return
	}
	h.idle.Stop()
	if err := safely(h.room.close); err != nil { // looking must not fail a run
		h.node.logger(h.task.chain.options.Log).Warn("freeing its preview: " + err.Error())
	}
	h.room = nil
}
