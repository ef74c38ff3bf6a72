package ops

import (
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// The limits of a [Window]'s radius, as in filter.h.
const (
	MaxRadius       = 63
	MaxMedianRadius = 15
)

const (
	band          = 8        // rows of a plane in a row of the launch
	tileThreads   = 256      // as in filter_tile.h
	medianThreads = 128      // as in median.cpp
	aheadBytes    = 24 << 10 // about what a multiprocessor works on at once
)

// filterArgs is that of filter.h.
type filterArgs struct {
	from, to                            Rows
	across, down                        int32
	radius, step, mirror, span, ahead   int32
	bias, multiplier, shift, fold, flip uint32
	gainX, gainY, scale                 float32
	taps                                [MaxRadius + 1]uint32
}

// Samples says what a pixel of a plane holds.
type Samples struct {
	Channels int // from 1 to 4
	Bytes    int // of a sample: 1, or 2 with one channel
}

// Filter applies a [Window] to planes, on a worker's stream.
type Filter struct {
	// near is the GPU's faster kernel for a small radius, or nil.
	general, near *Call[filterArgs]
	block         int // the general kernel's threads
}

// NewFilter loads the window's kernels.
func NewFilter(env *pipeline.Env, w Window) (_ *Filter, err error) {
	f, a := &Filter{block: tileThreads}, w.args
	a.step = int32(w.samples.Channels * w.samples.Bytes)
	switch w.module {
	case "median":
		f.block, a.span = medianThreads, int32(medianThreads*w.samples.Bytes)
	case "sobel":
		a.span = tileThreads
	default: // a word for each thread, less the margins, in whole sectors of memory
		a.span = (4*tileThreads - 2*((a.radius*a.step+3)&^3)) &^ 31
	}
	bits := 8 * w.samples.Bytes
	if f.general, err = Load[filterArgs](env, w.module, fmt.Sprintf("%s_u%d", w.module, bits)); err != nil {
		return nil, err
	}
	f.general.Args = a
	if w.near != "" && a.radius <= 2 && env.Device.Abilities().CUDA {
		if f.near, err = Load[filterArgs](env, w.module, fmt.Sprintf("%s_u%dx%d_r%d", w.near, bits, w.samples.Channels, a.radius)); err != nil {
			return nil, err
		}
		f.near.Args = a
	}
	return f, nil
}

// Run enqueues the filter. The planes have the same size in pixels, and do not overlap.
func (f *Filter) Run(from, to Rows) error {
	call, bands := f.general, int(to.Height+band-1)/band
	blocks := int((to.Bytes + call.Args.span - 1) / call.Args.span)
	shape := frame.Shape{Work: image.Pt(int(to.Bytes)*band, bands), Block: image.Pt(f.block, 1), Grid: image.Pt(blocks, bands)}
	if f.near != nil && suitsNear(from) && suitsNear(to) {
		call, shape = f.near, frame.Shape{Work: image.Pt(int(to.Bytes)/8, bands), Block: image.Pt(32, 4)}
		call.Args.ahead = 256 * aheadBytes / to.Bytes
	}
	call.Args.from, call.Args.to, call.Args.across, call.Args.down = from, to, int32(shape.Work.X), int32(bands)
	return call.Launch(shape)
}

// suitsNear asks for whole, aligned runs of 8 bytes, and enough of them and of rows that
// one reflection finds any pixel of the border.
func suitsNear(r Rows) bool {
	return r.Aligned == 16 && r.Bytes%8 == 0 && r.Bytes >= 16 && r.Height >= 2*band
}
