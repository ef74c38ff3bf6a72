package frame

import "context"

// Fence is a point in a stream's work. The zero value has already been reached.
type Fence struct {
	Stream Stream
	Tick   uint64 // rises with each [Stream.Signal]
}

// Wait makes s wait for the fence, on the device. With a nil s, the caller waits.
func (f Fence) Wait(ctx context.Context, s Stream) error {
	switch {
	case f.Stream == nil || f.Stream == s:
		return nil
	case s == nil:
		return f.Stream.Reach(ctx, f.Tick)
	}
	return s.After(f)
}

// BeginRead makes s, or the caller if s is nil, wait until the pixels are written.
// A pipeline calls it, EndRead, BeginWrite and EndWrite for its workers.
func (f *Frame) BeginRead(ctx context.Context, s Stream) error {
	if f.Memory == Managed {
		// An earlier reader's fence also covers its attaching the memory back to the host.
		return f.BeginWrite(ctx, s)
	}
	return f.written.Wait(ctx, s)
}

// EndRead keeps the buffer from being reused before the fence is reached.
func (f *Frame) EndRead(fence Fence) {
	if fence.Stream == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range f.readers {
		if f.readers[i].Stream == fence.Stream {
			f.readers[i] = fence
			return
		}
	}
	f.readers = append(f.readers, fence)
}

// BeginWrite makes s, or the caller if s is nil, wait for all earlier use of the buffer.
func (f *Frame) BeginWrite(ctx context.Context, s Stream) error {
	err := f.written.Wait(ctx, s)
	for i := 0; err == nil; i++ {
		fence, ok := f.reader(i)
		if !ok {
			break
		}
		err = fence.Wait(ctx, s)
	}
	return err
}

// EndWrite says that the pixels are complete once the fence is reached.
func (f *Frame) EndWrite(fence Fence) {
	f.written = fence
	f.readers = f.readers[:0]
}

func (f *Frame) reader(i int) (Fence, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i >= len(f.readers) {
		return Fence{}, false
	}
	return f.readers[i], true
}

// settle waits until no device uses the buffer. A wait fails only after a device fault,
// which has stopped that work too, and which the stream's owner reports.
func (f *Frame) settle() {
	_ = f.BeginWrite(context.Background(), nil)
	f.EndWrite(Fence{})
}
