package device

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"image"
	"maps"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/driver"
)

//go:embed mark.ptx
var markPTX []byte

var markKernel = &frame.Kernel{Name: "mark", PTX: markPTX, CPU: func(args []byte, _, _ int) {
	m := (*struct {
		word  *atomic.Uint64
		value uint64
	})(unsafe.Pointer(&args[0]))
	m.word.Store(m.value)
}}

// watch has the GPU itself note in the CPU's memory when a stage's work starts and ends, which
// takes no wait and can still be read after a fault. A GPU that cannot is waited for.
type watch struct {
	turns *atomic.Uint64 // the device's
	word  *atomic.Uint64 // the turn of the work that is under way, or 0
	block frame.Block
	mark  frame.Function // nil where the CPU writes the word
	args  [2]uint64
}

func (d *gpu) Watch(stage string) (_ driver.Watch, err error) {
	w := &watch{turns: &d.turns, word: new(atomic.Uint64)}
	if d.abilities.MapHost {
		if w.mark, err = d.Load(markKernel); err != nil {
			return nil, err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if known, ok := d.watches[stage]; ok {
		return known, nil
	}
	if w.mark != nil {
		if w.block, err = cuda.AllocPinned(8); err != nil {
			return nil, err
		}
		w.word = (*atomic.Uint64)(unsafe.Pointer(&w.block.Data[0]))
		w.word.Store(0)
	}
	d.watches[stage] = w
	return w, nil
}

func (w *watch) Begin(ctx context.Context, s frame.Stream) error {
	return w.set(ctx, s, w.turns.Add(1))
}

func (w *watch) End(ctx context.Context, s frame.Stream) error { return w.set(ctx, s, 0) }

func (w *watch) set(ctx context.Context, s frame.Stream, turn uint64) error {
	if w.mark != nil {
		one := image.Pt(1, 1)
		w.args = [2]uint64{uint64(w.block.Ptr), turn}
		return s.Launch(w.mark, frame.Shape{Work: one, Block: one, Grid: one}, unsafe.Slice((*byte)(unsafe.Pointer(&w.args)), unsafe.Sizeof(w.args)))
	}
	fence, err := s.Signal()
	if err == nil {
		err = fence.Wait(ctx, nil)
	}
	if err == nil {
		w.word.Store(turn)
	}
	return err
}

func (*gpu) Faulted(err error) bool {
	status, ok := errors.AsType[cuda.Status](err)
	return ok && status.IsFault()
}

func (d *gpu) Suspects(err error) ([]string, error) {
	status, ok := errors.AsType[cuda.Status](err)
	if !ok || !status.IsFault() {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	turns := map[string]uint64{}
	for stage, w := range d.watches {
		if turn := w.word.Load(); turn != 0 {
			turns[stage] = turn
		}
	}
	return slices.SortedFunc(maps.Keys(turns), func(a, b string) int { return cmp.Compare(turns[a], turns[b]) }), status
}

func (d *gpu) closeWatches() (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, w := range d.watches {
		if w.mark != nil {
			err = errors.Join(err, w.block.Owner.Free())
		}
	}
	clear(d.watches)
	return err
}
