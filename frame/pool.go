package frame

import (
	"context"
	"errors"
	"sync"
)

// ErrPoolClosed is what [Pool.Get] returns after Close.
var ErrPoolClosed = errors.New("the pool is closed")

// Pool lends out a fixed set of frames of one format. It is safe for concurrent use.
type Pool struct {
	buffers []Buffer
	idle    chan *Frame
	closed  chan struct{}
	mu      sync.Mutex // orders returns against Close
}

// NewPool makes a pool of count frames. It calls alloc for each, whose buffer must have an Owner.
func NewPool(f Format, count int, alloc func(Format) (Buffer, error)) (*Pool, error) {
	p := &Pool{idle: make(chan *Frame, count), closed: make(chan struct{})}
	for range count {
		b, err := alloc(f)
		if err != nil {
			return nil, errors.Join(err, p.Close())
		}
		p.buffers = append(p.buffers, b)
		p.idle <- &Frame{Format: f, Buffer: b, recycle: p.put}
	}
	return p, nil
}

// Buffers lists the storage of all its frames, which lasts until the pool closes.
func (p *Pool) Buffers() []Buffer { return p.buffers }

// Get waits for a frame that nobody refers to, and returns it with one reference. The
// device may still be reading it: call [Frame.BeginWrite] before writing.
func (p *Pool) Get(ctx context.Context) (*Frame, error) {
	select {
	case f := <-p.idle: // far cheaper than the full select, and the usual case
		return f.Retain(), nil
	default:
	}
	select {
	case f := <-p.idle:
		return f.Retain(), nil
	case <-p.closed:
		return nil, ErrPoolClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close wakes every waiter and frees the idle buffers. A frame that is on loan stays
// valid, and is freed by its last Release.
func (p *Pool) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isClosed() {
		return nil
	}
	close(p.closed)
	var err error
	for {
		select {
		case f := <-p.idle:
			err = errors.Join(err, free(f))
		default:
			return err
		}
	}
}

func (p *Pool) put(f *Frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isClosed() {
		_ = free(f) // the pool's owner has gone, so nobody is left to tell
		return
	}
	p.idle <- f
}

func (p *Pool) isClosed() bool {
	select {
	case <-p.closed:
		return true
	default:
		return false
	}
}

func free(f *Frame) error {
	f.settle()
	f.Planes = [MaxPlanes]Plane{}
	return f.Owner.Free()
}
