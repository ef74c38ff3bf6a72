package capture

import (
	"bytes"
	"errors"
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/nvmm"
	"github.com/eglpipe/eglpipe/pipeline"
)

// dmabufs lets CUDA read a driver's dma-bufs in place, until that first fails.
type dmabufs struct {
	refusal error // why they are only mapped
	arrays  bool  // the run takes frames that only the GPU can read
	proven  bool  // CUDA and the CPU have seen the same pixels
}

func newDMABufs(env *pipeline.SourceEnv) dmabufs {
	if !env.OnGPU && (env.Alloc == nil || env.Unpinned) {
		return dmabufs{refusal: errors.New("the run wants its frames in ordinary memory")}
	}
	return dmabufs{arrays: env.OnGPU}
}

// upgrade puts the imported form of a mapped dma-buf in its place, if there can be one.
func (d *dmabufs) upgrade(p *gst.Picture, f frame.Format, b *frame.Buffer) {
	if d.refusal != nil {
		return
	}
	if _, _, ok := p.DMABuf(0); !ok {
		return
	}
	in := knownImport(p, f, nvmm.Surface{})
	if in == nil {
		in = &imported{format: f}
		if err := d.bring(p, *b, in); err != nil {
			d.refusal = errors.Join(err, in.Close())
			return
		}
		p.Attach(in)
	}
	mapped := *b
	if *b = in.buffer; b.Memory == frame.ZeroCopy {
		for i := range b.Planes {
			b.Planes[i].Data = mapped.Planes[i].Data
		}
	}
}

func (d *dmabufs) bring(p *gst.Picture, mapped frame.Buffer, in *imported) error {
	gpu, err := cuda.Start()
	if err != nil {
		return err
	}
	if !gpu.CachesZeroCopy() { // a USB camera's driver fills its buffers with the CPU
		return errors.New("this GPU does not see the CPU's cache")
	}
	display, err := egl.Open()
	if err != nil {
		return err
	}
	in.buffer.Memory = frame.DeviceMemory
	for i := range in.format.Pixel.Planes() {
		plane, err := display.ImportDMABuf(planeOf(p, in.format, i, mapped.Planes[i].Pitch))
		if err != nil {
			return err
		}
		in.buffer.Planes[i], in.undo = plane.Plane, append(in.undo, plane.Close)
		if plane.Array == 0 && plane.Pitch != mapped.Planes[i].Pitch {
			return fmt.Errorf("the driver takes rows of %d bytes for rows of %d", mapped.Planes[i].Pitch, plane.Pitch)
		}
	}
	isArray := in.buffer.Planes[0].Array != 0
	if isArray && !d.arrays {
		return errors.New("CUDA would see them as arrays, and the run wants its frames in RAM")
	}
	if !d.proven {
		if err := samePixels(&in.buffer, &mapped, in.format); err != nil {
			return err
		}
	}
	if d.proven = true; !isArray {
		in.buffer.Memory = frame.ZeroCopy
	}
	return nil
}

// planeOf describes a plane as raw bytes, so that no driver converts its colours.
func planeOf(p *gst.Picture, f frame.Format, i, pitch int) egl.DMABuf {
	texel, _ := frame.Format{Pixel: f.Pixel, Size: image.Pt(1, 1)}.Plane(i)
	if texel != 4 {
		texel = 1
	}
	rowBytes, rows := f.Plane(i)
	fd, offset, _ := p.DMABuf(i) // EGL refuses a plane that has none
	return egl.DMABuf{FD: fd, Offset: offset, Pitch: pitch, Size: image.Pt(rowBytes/texel, rows), Texel: texel}
}

// samePixels catches a driver that accepts a pitch or an offset and then ignores it.
func samePixels(onGPU, mapped *frame.Buffer, f frame.Format) (err error) {
	seen, want := frame.Frame{Format: f}, frame.Frame{Format: f, Buffer: *mapped}
	if seen.Buffer, err = frame.NewBuffer(f, frame.Host, 64, frame.AllocHost); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, seen.Owner.Free()) }()
	stream, err := cuda.NewStream()
	if err != nil {
		return err
	}
	if err := errors.Join(stream.Copy(&seen.Buffer, onGPU, f), stream.Sync(), stream.Close()); err != nil {
		return err
	}
	for i := range f.Pixel.Planes() {
		_, rows := f.Plane(i)
		for y := range rows {
			if !bytes.Equal(seen.Row(i, y), want.Row(i, y)) {
				return errors.New("CUDA sees other pixels in them than the CPU does")
			}
		}
	}
	return nil
}

func (d *dmabufs) notes(p *gst.Picture) []string {
	switch _, _, ok := p.DMABuf(0); {
	case !ok:
		return nil
	case d.refusal != nil:
		return []string{fmt.Sprintf("its dma-bufs are mapped, not imported: %v", d.refusal)}
	}
	return []string{"its dma-bufs are imported as EGLImages, and CUDA reads them in place"}
}
