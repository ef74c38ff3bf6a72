package pipeline

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/eglpipe/eglpipe/frame"
)

// darkroom turns what a chain has copied into the stage's picture in host memory. It has a stream
// and buffers of its own, so the graph waits for none of this.
type darkroom struct {
	hole    *peephole
	stream  frame.Stream
	workers []Worker // of the hole's unfused steps
	kept    []*io.Closer
	owners  []frame.Owner // of the buffers on the GPU

	mu   sync.Mutex // frames in host memory come back at any time
	idle []*frame.Frame
}

// blank returns a frame that nobody uses. Host memory is Go's, which needs no freeing.
func (d *darkroom) blank(format frame.Format, m frame.Memory) (_ *frame.Frame, err error) {
	if f := d.reuse(format, m); f != nil {
		return f.Retain(), nil
	}
	alloc := func(size int, _ frame.Memory) (frame.Block, error) {
		data := make([]byte, size)
		for i := 0; i < size; i += 4096 {
			data[i] = 1 // takes the page faults here, and not on the chain's thread
		}
		return frame.Block{Data: data}, nil
	}
	if m != Host {
		alloc = d.hole.task.chain.device.Alloc
	}
	f := frame.Borrow(func(f *frame.Frame) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.idle = append(d.idle, f)
	})
	if f.Buffer, err = frame.NewBuffer(format, m, rowAlign, alloc); err != nil {
		return nil, err
	}
	if f.Format = format; f.Owner != nil {
		d.owners = append(d.owners, f.Owner)
	}
	return f.Retain(), nil
}

func (d *darkroom) reuse(format frame.Format, m frame.Memory) (f *frame.Frame) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := slices.IndexFunc(d.idle, func(f *frame.Frame) bool { return f.Format == format && f.Memory == m }); i >= 0 {
		f = d.idle[i]
		d.idle = slices.Delete(d.idle, i, i+1)
	}
	return f
}

// develop borrows f, and returns a reference.
func (d *darkroom) develop(f *frame.Frame) (_ *frame.Frame, err error) {
	c := d.hole.task.chain
	if f.Memory == Host && len(d.hole.unfused) == 0 {
		return f.Retain(), nil
	}
	if err := d.start(); err != nil {
		return nil, err
	}
	var made []*frame.Frame
	defer func() {
		for _, f := range made {
			f.Release()
		}
	}()
	// advance replaces f by a frame that is made from it.
	advance := func(format frame.Format, m frame.Memory, fill func(dst, src *frame.Frame) error) {
		var next *frame.Frame
		if err == nil {
			next, err = d.blank(format, m)
		}
		if err == nil {
			made, f, err = append(made, next), next, fill(next, f)
		}
	}
	moveTo := func(m frame.Memory) {
		if f.Memory != m {
			advance(f.Format, m, func(dst, src *frame.Frame) error { return d.hole.copy(c.work, d.stream, dst, src) })
		}
	}
	for i := range d.hole.unfused {
		s, m := &d.hole.unfused[i], Host
		if c.layout.runsOnGPU(s) {
			m = DeviceMemory
		}
		moveTo(m)
		advance(s.feed.Format, m, func(dst, src *frame.Frame) error {
			describeLike(dst, src)
			dst.View = s.feed.View
			return d.process(c.work, d.workers[i], dst, src)
		})
	}
	if moveTo(Host); err == nil {
		err = f.BeginRead(c.work, nil)
	}
	if err != nil {
		return nil, err
	}
	return f.Retain(), nil
}

func (d *darkroom) process(ctx context.Context, w Worker, dst, src *frame.Frame) error {
	var s frame.Stream
	if dst.Memory == DeviceMemory {
		s = d.stream
	}
	if err := src.BeginRead(ctx, s); err != nil {
		return err
	}
	err := w.Process(ctx, []*frame.Frame{src}, dst)
	if s == nil {
		return err
	}
	fence, signalErr := s.Signal()
	src.EndRead(fence)
	dst.EndWrite(fence)
	return errors.Join(err, signalErr)
}

// start makes the stream and the workers that are still missing.
func (d *darkroom) start() (err error) {
	h, c := d.hole, d.hole.task.chain
	if c.device != nil {
		if d.stream == nil {
			if d.stream, err = c.device.NewStream(); err != nil {
				return err
			}
		}
		if err := d.stream.Bind(); err != nil {
			return err
		}
	}
	for i := len(d.workers); i < len(h.unfused); i++ {
		s, in := &h.unfused[i], h.writer().feed
		if i > 0 {
			in = h.unfused[i-1].feed
		}
		d.kept = append(d.kept, new(io.Closer))
		w, err := s.contract.Work.Start(&Env{
			Name: s.node.name, Log: s.node.logger(c.options.Log), Device: c.device, Stream: d.stream,
			Inputs: []Port{{Feed: in, Via: frame.Direct}},
			run:    c.Run, kept: d.kept[len(d.kept)-1],
			pool:   func(int) *frame.Pool { return nil },
			copied: func(int, int) { h.counts.peekCopies.Add(1) },
		})
		if err != nil {
			return err
		}
		d.workers = append(d.workers, w)
	}
	return nil
}

func (d *darkroom) close() (err error) {
	for _, w := range d.workers {
		err = errors.Join(err, w.Close())
	}
	for _, kept := range d.kept {
		if *kept != nil {
			err = errors.Join(err, (*kept).Close())
		}
	}
	if d.stream != nil {
		err = errors.Join(err, d.stream.Close())
	}
	for _, o := range d.owners {
		err = errors.Join(err, o.Free())
	}
	return err
}
