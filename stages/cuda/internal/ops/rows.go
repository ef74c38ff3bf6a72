package ops

import (
	"context"
	"errors"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Rows is that of ops.h.
type Rows struct {
	Address                       uint64
	Pitch, Bytes, Height, Aligned int32
}

// RowsOf locates a plane for the worker's device.
func RowsOf(env *pipeline.Env, f *frame.Frame, plane int) Rows {
	p := &f.Planes[plane]
	bytes, height := f.Format.Plane(plane)
	r := Rows{Address: address(env, p.Data, p.Ptr), Pitch: int32(p.Pitch), Bytes: int32(bytes), Height: int32(height), Aligned: 16}
	for (r.Address|uint64(r.Pitch))%uint64(r.Aligned) != 0 {
		r.Aligned /= 4
	}
	return r
}

// address counts on the owner to keep the bytes alive. Go does not move what is on the heap.
func address(env *pipeline.Env, data []byte, ptr uintptr) uint64 {
	if env.Device.Abilities().CUDA {
		return uint64(ptr)
	}
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(data))))
}

// Scratch is a worker's own memory on its device: rows of bytes that start out undefined.
type Scratch struct {
	Rows
	env   *pipeline.Env
	frame frame.Frame
	host  frame.Frame // the other side of a copy
}

// NewScratch allocates rows that are aligned.
func NewScratch(env *pipeline.Env, rowBytes, rows int) (_ *Scratch, err error) {
	s, memory := &Scratch{env: env}, frame.Host
	if env.Device.Abilities().CUDA {
		memory = frame.DeviceMemory
	}
	s.frame.Format = frame.Format{Pixel: frame.Gray8}
	s.frame.Format.Size.X, s.frame.Format.Size.Y = rowBytes, rows
	if s.frame.Buffer, err = frame.NewBuffer(s.frame.Format, memory, 128, env.Device.Alloc); err != nil {
		return nil, err
	}
	s.Rows = RowsOf(env, &s.frame, 0)
	return s, nil
}

// Plane is the rows as a frame holds them.
func (s *Scratch) Plane() frame.Plane { return s.frame.Planes[0] }

// Write enqueues a copy from rows without padding, which may be changed once it returns.
func (s *Scratch) Write(from []byte) error { return s.env.Stream.Copy(&s.frame, s.beside(from)) }

// Read copies into rows without padding, once the stream's work so far is done.
func (s *Scratch) Read(to []byte) error { return s.env.Stream.Copy(s.beside(to), &s.frame) }

func (s *Scratch) beside(data []byte) *frame.Frame {
	s.host.Format, s.host.Memory = s.frame.Format, frame.Host
	s.host.Planes[0] = frame.Plane{Data: data[:s.frame.Format.Bytes()], Pitch: int(s.Bytes)}
	return &s.host
}

// Close waits for the stream, and frees the memory. It may be called on nil.
func (s *Scratch) Close() error {
	if s == nil {
		return nil
	}
	fence, err := s.env.Stream.Signal()
	if err == nil {
		err = fence.Wait(context.Background(), nil)
	}
	return errors.Join(err, s.frame.Owner.Free())
}
