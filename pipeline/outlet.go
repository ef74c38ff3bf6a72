package pipeline

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// outlet hands a step's output to its readers, and makes each copy once.
type outlet struct {
	chain  *chain
	wires  []*wire
	places []*place
	frames []*frame.Frame // the current frame in each place, once it is needed there
}

func newOutlet(e *execution, s *step) *outlet {
	o := &outlet{chain: e.tasks[s].chain, places: s.places, frames: make([]*frame.Frame, len(s.places))}
	for _, k := range s.out {
		o.wires = append(o.wires, e.wires[k])
	}
	slices.SortStableFunc(o.wires, func(a, b *wire) int { return cmp.Compare(a.turn(), b.turn()) })
	return o
}

// turn orders a step's readers.
func (k *link) turn() int {
	switch original := k.place.from == nil; {
	case original && k.place.memory == Managed:
		return 3 // its reader attaches it, so every copy must be made first
	case k.serves != nil:
		return 2 // what the other queues drop makes room in the join
	case !original:
		return 1 // a copy delays nobody who does not need it
	}
	return 0
}

// send returns how long it spent on copies.
func (o *outlet) send(ctx context.Context, f *frame.Frame) (copying time.Duration, err error) {
	if len(o.wires) == 0 {
		return 0, nil
	}
	o.frames[0] = f
	for _, w := range o.wires {
		if !w.wants(f) {
			continue
		}
		placed := f
		if w.place.from != nil {
			// A thread that has slept for a frame's time takes longer to wake than a copy on the
			// GPU takes to enqueue, so the two overlap.
			if w.length > 0 && w.place.memory == DeviceMemory {
				w.reader.chain.inbox.arrival.Signal()
			}
			start := time.Now()
			if placed, err = o.in(ctx, w.place); err != nil && w.place.image != nil && w.access == onGL {
				w.lose(f, stageDown) // the texture is its reader's
				w.reader.goDown(err)
				err = nil
				continue
			} else if err != nil {
				break
			}
			copying += time.Since(start)
		}
		w.deliver(placed.Retain(), o.chain.owed)
	}
	for _, copied := range o.frames[1:] {
		if copied != nil {
			copied.Release()
		}
	}
	clear(o.frames)
	return copying, err
}

// in returns the current frame in a place.
func (o *outlet) in(ctx context.Context, p *place) (*frame.Frame, error) {
	i := slices.Index(o.places, p)
	if o.frames[i] != nil {
		return o.frames[i], nil
	}
	src, err := o.in(ctx, p.from)
	if err == nil {
		o.frames[i], err = o.chain.copyInto(ctx, p, src)
	}
	return o.frames[i], err
}
