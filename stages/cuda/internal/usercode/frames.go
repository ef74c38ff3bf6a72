package usercode

import (
	"slices"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// MaxInputs keeps [Frames] within the 4 KiB that a launch may be given.
const MaxInputs = 64

// formats is Format of eglpipe.h.
var formats = []frame.Pixel{
	frame.RGB, frame.BGR, frame.RGBA, frame.BGRA, frame.RGBX, frame.BGRX, frame.Gray8, frame.Gray16, frame.NV12, frame.I420, frame.Tensor,
}

// HasColours reports whether at, sample and set of eglpipe.h work on a format.
func HasColours(p frame.Pixel) bool {
	return slices.Contains(formats, p) && !p.IsYUV() && p != frame.Tensor
}

// Frames is that of eglpipe.h, where it ends after the last input.
type Frames struct {
	out    picture
	seq    uint64
	time   float32
	inputs int32
	in     [MaxInputs]picture
}

type picture struct {
	data                            [frame.MaxPlanes]uint64
	pitch                           [frame.MaxPlanes]int32
	width, height, format, channels int32
}

func framesBytes(inputs int) int {
	return int(unsafe.Offsetof(Frames{}.in)) + inputs*int(unsafe.Sizeof(picture{}))
}

// Args fills f in, and returns its bytes.
func (f *Frames) Args(env *pipeline.Env, in []*frame.Frame, out *frame.Frame) []byte {
	f.out, f.seq, f.time, f.inputs = pictureOf(env, out), out.Provenance().Seq, float32(out.Time.Seconds()), int32(len(in))
	for i := range in {
		f.in[i] = pictureOf(env, in[i])
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(f)), framesBytes(len(in)))
}

func pictureOf(env *pipeline.Env, f *frame.Frame) picture {
	p := picture{
		width: int32(f.Format.Size.X), height: int32(f.Format.Size.Y),
		format: int32(slices.Index(formats, f.Format.Pixel)), channels: int32(f.Format.Tensor.Channels),
	}
	for i := range f.Format.Pixel.Planes() {
		rows := ops.RowsOf(env, f, i)
		p.data[i], p.pitch[i] = rows.Address, rows.Pitch
	}
	return p
}
