package cuda

import (
	"bytes"
	"errors"
	"image"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// harness runs workers on a device without a graph, so that a test chooses the addresses.
// Each plane ends where its block ends: on the CPU a guard page follows, and on the GPU
// compute-sanitizer watches.
type harness struct {
	t      testing.TB
	env    pipeline.Env
	blocks [2][frame.MaxPlanes]frame.Block // for the input and the output
	stream *smallGrid
}

const (
	blockBytes = 4 << 20
	canary     = 0xA5
)

// smallGrid starts fewer threads than there are items once it is narrowed.
type smallGrid struct {
	frame.Stream
	narrowed bool
}

func (s *smallGrid) Launch(fn frame.Function, shape frame.Shape, args []byte) error {
	if s.narrowed {
		shape.Block, shape.Grid = image.Pt(4, 2), image.Pt(2, 3)
	}
	return s.Stream.Launch(fn, shape, args)
}

func newHarness(t testing.TB, b pipeline.Backend) *harness {
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	h := &harness{t: t}
	d, err := device.Open(b == pipeline.CUDA)
	h.must(err)
	s, err := d.NewStream()
	h.must(err)
	h.must(s.Bind())
	h.stream = &smallGrid{Stream: s}
	h.env = pipeline.Env{Device: d, Stream: h.stream}
	t.Cleanup(func() { h.must(errors.Join(s.Close(), d.Close())) })
	for side := range h.blocks {
		for plane := range h.blocks[side] {
			h.blocks[side][plane] = h.alloc(d)
		}
	}
	return h
}

func (h *harness) alloc(d frame.Device) frame.Block {
	size, memory := blockBytes, frame.ZeroCopy
	if !d.Abilities().CUDA {
		size, memory = size+unix.Getpagesize(), frame.Host
	}
	block, err := d.Alloc(size, memory)
	h.must(err)
	h.t.Cleanup(func() { h.must(block.Owner.Free()) })
	if memory == frame.Host {
		h.must(unix.Mprotect(block.Data[blockBytes:], unix.PROT_NONE))
	}
	return block
}

func (h *harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// As padding, these put every row on a multiple: of 4 as GStreamer does, or of 128 as a pool does.
const (
	aligned = -4
	pooled  = -128
)

// place lays a frame out with pad bytes of canary after each row but the last.
func (h *harness) place(side int, f frame.Format, pad int) *frame.Frame {
	out := &frame.Frame{Format: f}
	for i := range f.Pixel.Planes() {
		rowBytes, rows := f.Plane(i)
		pitch, tail := rowBytes+pad, 0
		if pad < 0 {
			tail = -rowBytes & (-pad - 1)
			pitch = rowBytes + tail
		}
		block, start := h.blocks[side][i], blockBytes-(rows-1)*pitch-rowBytes-tail
		out.Planes[i] = frame.Plane{Data: block.Data[start:blockBytes], Ptr: block.Ptr + uintptr(start), Pitch: pitch}
		copy(out.Planes[i].Data, bytes.Repeat([]byte{canary}, blockBytes-start))
	}
	return out
}

func (h *harness) run(c trial, pad int) rig.Picture {
	h.t.Helper()
	contract := plan(h.t, c.op, c.feed())
	return h.process(c.String(), contract.Work, contract.Format, c.in, pad)
}

func (h *harness) work(what string, work sampling, picture rig.Picture, pad int) rig.Picture {
	h.t.Helper()
	return h.process(what, work, work.job.To, picture, pad)
}

func (h *harness) process(what string, work pipeline.Work, to frame.Format, picture rig.Picture, pad int) rig.Picture {
	h.t.Helper()
	in, out := h.place(0, picture.Format, pad), h.place(1, to, pad)
	frame.CopyPixels(in, picture.Frame())
	w, err := work.Start(&h.env)
	if err == nil {
		err = errors.Join(w.Process(h.t.Context(), []*frame.Frame{in}, out), h.wait(), w.Close())
	}
	if err != nil {
		h.t.Fatalf("%s, padded by %d: %v", what, pad, err)
	}
	for i := range out.Format.Pixel.Planes() {
		rowBytes, _ := out.Format.Plane(i)
		for at, b := range out.Planes[i].Data {
			if pitch := out.Planes[i].Pitch; at%pitch >= rowBytes && b != canary {
				h.t.Fatalf("%s: wrote byte %d of row %d of plane %d, which has %d", what, at%pitch, at/pitch, i, rowBytes)
			}
		}
	}
	return rig.Snapshot(out)
}

func (h *harness) wait() error {
	fence, err := h.stream.Signal()
	if err != nil {
		return err
	}
	return fence.Wait(h.t.Context(), nil)
}
