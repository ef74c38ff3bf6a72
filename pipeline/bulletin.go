package pipeline

import "sync"

// bulletin wakes all who wait for it, any number of times.
type bulletin struct {
	mu      sync.Mutex
	pending chan struct{}
}

// next returns a channel that the next announcement closes.
func (b *bulletin) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pending == nil {
		b.pending = make(chan struct{})
	}
	return b.pending
}

func (b *bulletin) announce() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pending != nil {
		close(b.pending)
		b.pending = nil
	}
}
