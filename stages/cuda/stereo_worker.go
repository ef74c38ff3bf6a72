package cuda

import (
	"context"
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sampler"
)

// matching is the work of a stereo stage.
type matching struct {
	size         image.Point
	count, slots int // the disparities, and the room for them in a volume
	eyes         [2]stereoEye
}

// stereoArgs is that of stereo.h.
type stereoArgs struct {
	from, inside, census, left, right ops.Rows
	costs, level, upright             ops.Rows
	winners, rivals, picks, to        ops.Rows
	width, height, count, slots       int32
}

func (m matching) start(p *passes) pipeline.WorkerFunc {
	const margin = 12 // pick_margin
	w, h := m.size.X, m.size.Y
	rows := func(bytes int) ops.Rows { return p.undefined(bytes, h).Rows }
	args := stereoArgs{
		left: rows(4 * w), right: rows(4 * w), costs: rows(w * m.slots), level: rows(w * m.slots), upright: rows(w * m.slots),
		winners: rows(4 * w), rivals: p.zeros(4*(w+m.slots), h).Rows, picks: p.zeros(4*(w+2*margin), h+2*margin).Rows,
		width: int32(w), height: int32(h), count: int32(m.count), slots: int32(m.slots),
	}
	left, right := m.startEye(p, m.eyes[0], args, args.left), m.startEye(p, m.eyes[1], args, args.right)
	load := func(name ...any) *ops.Call[stereoArgs] { return loadPass(p, "stereo", fmt.Sprint(name...), args) }
	// The shapes are those that stereo_gpu.h expects.
	passes := [...]struct {
		*ops.Call[stereoArgs]
		shape frame.Shape
	}{
		{load("stereo_costs_", m.slots), m.warps(4)},
		{load("stereo_paths_", m.slots), frame.Shape{Work: image.Pt(w, h+w), Block: image.Pt(32, 2), Grid: image.Pt(h+w, 1)}},
		{load("stereo_choose_", m.slots), m.warps(32)},
		{load("stereo_check"), m.pixels()},
		{load("stereo_refine"), m.pixels()},
	}
	return func(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
		err := left(in)
		if err == nil {
			err = right(in)
		}
		passes[len(passes)-1].Args.to = ops.RowsOf(p.env, out, 0)
		for i := 0; i < len(passes) && err == nil; i++ {
			err = passes[i].Launch(passes[i].shape)
		}
		return err
	}
}

// pixels is the shape with a thread for each pixel.
func (m matching) pixels() frame.Shape {
	return frame.Shape{Work: m.size, Block: image.Pt(32, 8), Grid: image.Pt((m.size.X+31)/32, (m.size.Y+7)/8)}
}

// warps is the shape with a warp for each run of pixels in a row.
func (m matching) warps(run int) frame.Shape {
	const inBlock = 4
	return frame.Shape{Work: m.size, Block: image.Pt(32, inBlock), Grid: image.Pt((m.size.X-1)/(run*inBlock)+1, m.size.Y)}
}

// startEye returns what takes one picture to its signatures.
func (m matching) startEye(p *passes, eye stereoEye, args stereoArgs, signatures ops.Rows) func([]*frame.Frame) error {
	gray := frame.Format{Pixel: [...]frame.Pixel{1: frame.Gray8, 2: frame.Gray16}[eye.levels.bytes], Size: m.size}
	picture, rectified := &frame.Frame{Format: gray}, &frame.Frame{Format: gray}
	var rectify *sampler.Launcher
	if args.census = signatures; eye.back != nil {
		rectified.Planes[0] = p.undefined(m.size.X*eye.levels.bytes, m.size.Y).Plane()
		if inside := insideOf(*eye.back, m.size); inside != nil {
			args.inside = p.filled(inside, m.size.Y).Rows
		}
		if p.err == nil {
			rectify, p.err = sampler.Job{From: gray, To: gray, Map: sampler.Warp(*eye.back, m.size, m.size)}.Load(p.env.Device)
		}
	} else {
		rectified = picture
	}
	census := loadPass(p, "stereo", eye.levels.kernel("stereo_census"), args)
	return func(in []*frame.Frame) error {
		plane, skipped := in[eye.input].Planes[0], eye.x*eye.levels.bytes
		if plane.Data != nil {
			plane.Data = plane.Data[skipped:]
		}
		if plane.Ptr != 0 {
			plane.Ptr += uintptr(skipped)
		}
		if picture.Planes[0], picture.Memory = plane, in[eye.input].Memory; rectify != nil {
			if err := rectify.Launch(p.env.Stream, rectified, picture); err != nil {
				return err
			}
		}
		census.Args.from = ops.RowsOf(p.env, rectified, 0)
		return census.Launch(m.pixels())
	}
}

// undefined returns rows that hold anything, for those that are too large to clear.
func (p *passes) undefined(rowBytes, rows int) (s *ops.Scratch) {
	if p.err == nil {
		s, p.err = ops.NewScratch(p.env, rowBytes, rows)
	}
	if p.err != nil {
		return &ops.Scratch{}
	}
	p.closers = append(p.closers, s.Close)
	return s
}
