package cuda

import (
	"cmp"
	"context"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

type adaptiveArgs struct {
	from, to                         ops.Rows
	radius, offset, margin, warpRows int32
	above                            uint32
}

func (t Threshold) startAdaptive(p *passes, l levels, size image.Point) pipeline.WorkerFunc {
	const warps, warpColumns = 8, 512
	name, radius := l.kernel("adaptive"), cmp.Or(t.Radius, 5)
	if l.limited != 0 {
		name = "adaptive_limited"
	}
	// A warp first sums a whole window's rows, which it must do enough rows to pay for.
	margin, warpRows := radius/16*16+16, max(radius/2, 9)
	offset := min(max(t.Offset, -l.white()-1), l.white()+1) // beyond these nothing changes, and products overflow
	compare := loadPass(p, "adaptive", name, adaptiveArgs{
		radius: int32(radius), offset: int32(offset), margin: int32(margin), warpRows: int32(warpRows), above: t.above(),
	})
	across, down := warpColumns-2*margin, warps*warpRows
	shape := frame.Shape{Work: size, Block: image.Pt(ops.TeamSide, ops.TeamSide), Grid: image.Pt((size.X+across-1)/across, (size.Y+down-1)/down)}
	return func(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
		compare.Args.from, compare.Args.to = ops.RowsOf(p.env, in[0], 0), ops.RowsOf(p.env, out, 0)
		return compare.Launch(shape)
	}
}
