package study

import (
	"context"
	"encoding/binary"
	"errors"
	"image"
	"time"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
)

const floatBytes = 4

// trial holds the two inputs and the result of one work, in one kind of memory.
type trial struct {
	work   work
	side   int
	memory frame.Memory

	stream   frame.Stream
	function frame.Function
	cpu, gpu [3]*frame.Frame // the same frames, except in device memory
	owners   []frame.Owner
}

// open is followed by close even if it fails.
func (t *trial) open(d frame.Device) (err error) {
	if t.stream, err = d.NewStream(); err != nil {
		return err
	}
	if t.function, err = d.Load(t.work.kernel); err != nil {
		return err
	}
	// Copies start from pinned memory where there is some, as a pipeline's do.
	staging := frame.Host
	if d.Abilities().MapHost {
		staging = frame.ZeroCopy
	}
	for i := range t.gpu {
		t.gpu[i], err = t.newMatrix(d, t.memory)
		if t.cpu[i] = t.gpu[i]; err == nil && t.memory == frame.DeviceMemory {
			t.cpu[i], err = t.newMatrix(d, staging)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// newMatrix returns a frame, because that is what a stream copies and attaches.
func (t *trial) newMatrix(d frame.Device, m frame.Memory) (*frame.Frame, error) {
	f := frame.Format{Pixel: frame.RGBA, Size: image.Pt(t.side, t.side)} // a pixel is a float's size
	b, err := frame.NewBuffer(f, m, floatBytes, d.Alloc)
	if err != nil {
		return nil, err
	}
	t.owners = append(t.owners, b.Owner)
	return &frame.Frame{Format: f, Buffer: b}, nil
}

func (t *trial) close() (err error) {
	if t.stream != nil {
		err = t.stream.Close()
	}
	for _, owner := range t.owners {
		err = errors.Join(err, owner.Free())
	}
	return err
}

// round writes a and b, runs the kernel and reads the result into c.
func (t *trial) round(ctx context.Context, a, b, c []float32) (Row, error) {
	row := Row{Work: t.work.kernel.Name, Bytes: len(a) * floatBytes, Memory: t.memory}
	start := time.Now()
	copy(floats(t.cpu[0].Planes[0].Data), a)
	copy(floats(t.cpu[1].Planes[0].Data), b)
	written := time.Now()
	if err := t.enqueue(&row); err != nil {
		return Row{}, err
	}
	fence, err := t.stream.Signal()
	if err == nil {
		err = fence.Wait(ctx, nil)
	}
	if err != nil {
		return Row{}, err
	}
	row.GPU = time.Since(written)
	copy(c, floats(t.cpu[2].Planes[0].Data))
	row.Total = time.Since(start)
	return row, nil
}

// enqueue counts its copies in the row.
func (t *trial) enqueue(row *Row) error {
	move := func(to, from *frame.Frame) error {
		if to == from {
			return nil
		}
		row.Copies++
		row.CopiedBytes += from.Format.Bytes()
		return t.stream.Copy(to, from)
	}
	if err := errors.Join(move(t.gpu[0], t.cpu[0]), move(t.gpu[1], t.cpu[1]), t.eachManaged(t.stream.Attach)); err != nil {
		return err
	}
	var args []byte // Args in study.cu
	for _, f := range t.gpu {
		args = binary.NativeEndian.AppendUint64(args, uint64(f.Planes[0].Ptr))
	}
	args = binary.NativeEndian.AppendUint64(args, uint64(t.side))
	return errors.Join(t.stream.Launch(t.function, t.work.shape(t.side), args),
		t.eachManaged(t.stream.Detach), move(t.cpu[2], t.gpu[2]))
}

func (t *trial) eachManaged(do func(*frame.Frame) error) error {
	if t.memory != frame.Managed {
		return nil
	}
	return errors.Join(do(t.gpu[0]), do(t.gpu[1]), do(t.gpu[2]))
}

// floats is no conversion, whose cost would hide the memory's.
func floats(data []byte) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/floatBytes)
}
