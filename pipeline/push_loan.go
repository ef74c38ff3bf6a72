package pipeline

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/eglpipe/eglpipe/frame"
)

// Loan is a program's own pixels, for [Pusher.Lend]. The graph only reads them.
type Loan struct {
	// Format may leave Color out. YUV is then limited, and BT.709 above 576 rows, else BT.601.
	Format frame.Format
	// Memory is [Host] by default, which needs each plane's Data. [DeviceMemory] needs a Ptr of the
	// first GPU's primary context, and [ZeroCopy] both.
	Memory frame.Memory
	// Planes may leave Pitch out where rows have no padding.
	Planes [frame.MaxPlanes]frame.Plane
	// Written is reached when the GPU has written the pixels. If it is zero, they are complete.
	Written frame.Fence
	// Done says that the pixels may be changed or freed. It is called once for each call of Lend:
	// also for a frame that is dropped or refused, and by the end of the run at the latest. It runs
	// on any goroutine, and must neither wait nor push.
	Done func()
}

// sdRows is the most that untagged video has if it is BT.601.
const sdRows = 576

func (p *parcel) borrow(l *Loan, hasGPU bool) (err error) {
	f := p.frame
	p.done = l.Done
	f.EndWrite(l.Written)
	if f.Format, err = completeFormat(l.Format); err != nil {
		return err
	}
	switch f.Memory = cmp.Or(l.Memory, Host); {
	case f.Memory != Host && f.Memory != DeviceMemory && f.Memory != ZeroCopy:
		return fmt.Errorf("%s memory cannot be lent; use host, device or zero-copy memory", f.Memory)
	case f.Memory != Host && !hasGPU:
		return fmt.Errorf("the frame is in %s memory, but this run has no GPU; set the graph's Backend to CUDA to learn why, and the Inlet's Device to cuda.Open", f.Memory)
	}
	for i := range f.Format.Pixel.Planes() {
		if f.Planes[i], err = checkPlane(l.Planes[i], f, i); err != nil {
			return fmt.Errorf("plane %d of %s in %s memory %w", i, f.Format, f.Memory, err)
		}
	}
	return nil
}

// completeFormat fills the colour in, and clears what does not apply, since formats are compared.
func completeFormat(f frame.Format) (frame.Format, error) {
	t, c := f.Tensor, f.Color
	if f.Pixel == 0 || int(f.Pixel) >= len(f.Pixel.Choices()) || c.Matrix > frame.BT2020 || c.Range > frame.FullRange {
		return f, errors.New("the frame's Format needs a Pixel and Color from the constants of package frame")
	}
	if min(f.Size.X, f.Size.Y) < 1 || max(f.Size.X, f.Size.Y) > frame.MaxSide {
		return f, fmt.Errorf("the frame is %dx%d, but each side must be from 1 to %d", f.Size.X, f.Size.Y, frame.MaxSide)
	}
	switch f = (frame.Format{Pixel: f.Pixel, Size: f.Size}); {
	case f.Pixel == frame.Tensor:
		if f.Tensor = t; t.Channels < 1 || t.Channels > frame.MaxSide || t.Layout > frame.NHWC || t.DType > frame.Uint8 {
			return f, fmt.Errorf("a tensor needs from 1 to %d Channels, and a Layout and DType from the constants of package frame", frame.MaxSide)
		}
	case f.Pixel.IsYUV():
		f.Color = frame.Color{Matrix: cmp.Or(c.Matrix, frame.BT601), Range: cmp.Or(c.Range, frame.LimitedRange)}
		if c.Matrix == 0 && f.Size.Y > sdRows {
			f.Color.Matrix = frame.BT709
		}
	}
	return f, nil
}

// elementBytes is the size of what a kernel may load at once: a pixel, or a sample of one.
func elementBytes(f frame.Format, plane int) uintptr {
	if f.Pixel == frame.Tensor {
		return uintptr(f.Tensor.DType.Bytes())
	}
	f.Size.X = 1
	bytes, _ := f.Plane(plane)
	return uintptr(bytes & -bytes)
}

// checkPlane keeps what a frame's memory uses. Its error reads on from the plane's name.
func checkPlane(p frame.Plane, f *frame.Frame, i int) (kept frame.Plane, err error) {
	const longestPitch = 1 << 20 // kernels count a plane's bytes in 32 bits
	rowBytes, rows := f.Format.Plane(i)
	switch kept.Pitch = cmp.Or(p.Pitch, rowBytes); {
	case kept.Pitch < rowBytes || kept.Pitch > max(longestPitch, rowBytes):
		return kept, fmt.Errorf("has a Pitch of %d; it must be from a row's %d bytes to %d", kept.Pitch, rowBytes, longestPitch)
	case kept.Pitch != rowBytes && f.Format.Pixel == frame.Tensor:
		return kept, errors.New("has padding, which a tensor may not")
	}
	if f.Memory != Host {
		if kept.Ptr = p.Ptr; p.Ptr == 0 {
			return kept, errors.New("has no Ptr")
		}
		// A GPU faults on a misaligned load, which ends CUDA for the whole process.
		if size := elementBytes(f.Format, i); (p.Ptr|uintptr(kept.Pitch))%size != 0 {
			return kept, fmt.Errorf("needs a Ptr and a Pitch that are multiples of %d", size)
		}
	}
	if f.Memory != DeviceMemory {
		if kept.Data = p.Data; len(p.Data) < (rows-1)*kept.Pitch+rowBytes {
			return kept, fmt.Errorf("has %d bytes of Data, and needs %d", len(p.Data), (rows-1)*kept.Pitch+rowBytes)
		}
	}
	return kept, nil
}
