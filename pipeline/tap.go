package pipeline

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/shm"
)

// tap is a source in a run. It lasts through every plan.
type tap struct {
	node    *Node
	line    *lifeline    // reopens the source; nil outside a run
	reader  Reader       // what is to be closed: line once started, or outside a run the source's own
	opening opening      // what the current plan was made for, or the next will be
	pending *frame.Frame // the frame that opening describes, until a plan takes it
	next    uint64
	ended   bool
	planned bool // a plan has taken it in
	changed bool // the reader has announced new information

	opened atomic.Bool // open has succeeded
	failed atomic.Bool // for good
}

// open reads the first frame.
func (t *tap) open(ctx context.Context, reader Reader) (err error) {
	defer catch(&err)
	t.reader = reader
	f, err := t.pull(ctx)
	if errors.Is(err, io.EOF) {
		return errNoFrame
	}
	if err == nil {
		t.hold(f)
		t.opened.Store(true)
	}
	return err
}

func (t *tap) pull(ctx context.Context) (*frame.Frame, error) {
	for {
		f, err := t.reader.Read(ctx)
		if !errors.Is(err, ErrNewInfo) {
			return f, err
		}
		t.changed = true
	}
}

func (t *tap) hold(f *frame.Frame) {
	t.pending, t.changed, t.opening = f, false, openingOf(f, t.reader.Info())
}

func openingOf(f *frame.Frame, info SourceInfo) opening {
	region, _ := shm.Locate(f)
	return opening{format: f.Format, memory: f.Memory, arrays: f.Planes[0].Array != 0, shared: region != nil, info: info}
}

var errNewFormat = errors.New("the format has changed")

// read returns the next frame that fits the current plan.
func (t *tap) read(ctx context.Context) (f *frame.Frame, err error) {
	defer catch(&err)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if f, t.pending = t.pending, nil; f == nil {
		if f, err = t.pull(ctx); err != nil {
			return nil, err
		}
		if o := &t.opening; t.changed || f.Format != o.format || f.Memory != o.memory || (f.Planes[0].Array != 0) != o.arrays {
			t.hold(f)
			return nil, errNewFormat
		}
	}
	f.Source, f.Seq = t.node.name, t.next
	if t.next++; !t.opening.info.Relays {
		f.Origin, f.Vehicle = frame.Origin{}, frame.VehicleState{}
	}
	if !f.Vehicle.HasAttitude && !f.Vehicle.HasHeight {
		f.Vehicle = t.line.term.vehicle.at(f.Captured)
	}
	return f, nil
}

// passTo returns the tap of a reloaded stage, whose numbers and times go on from this one's.
func (t *tap) passTo(n *Node, open bool, frames uint64) *tap {
	if !open {
		t.line.opened = false
		return &tap{node: n, line: t.line, next: t.next, ended: frames > 0 && t.next >= frames}
	}
	if t.node, t.planned = n, false; t.opened.Load() {
		t.opening.info = t.line.Info() // its notes may have changed
	}
	return t
}

func (t *tap) close() (err error) {
	defer catch(&err)
	pending, reader := t.pending, t.reader
	if t.pending, t.reader = nil, nil; pending != nil {
		pending.Release()
	}
	if reader == nil {
		return nil
	}
	return reader.Close()
}
