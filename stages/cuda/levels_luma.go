package cuda

import (
	"fmt"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// grayWeights is Weights of luma.h.
type grayWeights struct{ first, third uint32 }

var redFirst, blueFirst = grayWeights{9798, 3735}, grayWeights{3735, 9798}

// packedLuma says how to find 8 bits of brightness in a first plane that holds more.
var packedLuma = map[frame.Pixel]struct {
	bytes   int
	weights grayWeights
	shift   int32
}{
	frame.RGB:     {bytes: 3, weights: redFirst},
	frame.BGR:     {bytes: 3, weights: blueFirst},
	frame.RGBA:    {bytes: 4, weights: redFirst},
	frame.RGBX:    {bytes: 4, weights: redFirst},
	frame.BGRA:    {bytes: 4, weights: blueFirst},
	frame.BGRX:    {bytes: 4, weights: blueFirst},
	frame.YUY2:    {bytes: 2},
	frame.UYVY:    {bytes: 2, shift: 8},
	frame.P010:    {bytes: 2, shift: 8},
	frame.I420P10: {bytes: 2, shift: 2},
}

type lumaArgs struct {
	from, to ops.Rows
	weights  grayWeights
	shift    int32
}

// brightness returns a function that gives a frame's plane of [levels]: in place, or else gathered
// by a launch. It is for operators that also need the frame itself, and so cannot ask for gray8.
func (p *passes) brightness(f frame.Format) func(*frame.Frame) (ops.Rows, error) {
	packed, ok := packedLuma[f.Pixel]
	if !ok {
		return func(in *frame.Frame) (ops.Rows, error) { return ops.RowsOf(p.env, in, 0), nil }
	}
	args := lumaArgs{to: p.zeros(f.Size.X, f.Size.Y).Rows, weights: packed.weights, shift: packed.shift}
	gather := loadPass(p, "luma", fmt.Sprint("luma_", packed.bytes), args)
	return func(in *frame.Frame) (ops.Rows, error) {
		gather.Args.from = ops.RowsOf(p.env, in, 0)
		gather.Args.from.Bytes = int32(f.Size.X * packed.bytes) // an odd row of YUY2 has a spare sample
		return args.to, gather.Launch(ops.Patches(f.Size, packed.bytes))
	}
}
