package cuda

import (
	"context"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// These two are as in move.cpp.
type (
	movedPlane struct {
		to               ops.Rows
		origin           uint64
		along, below     int32
		size, first, end int32
		band             int32
	}
	moveArgs struct {
		planes       [3]movedPlane
		across, down int32
	}
)

func moveKernel(back frame.Matrix) string {
	return [...]string{"move_mirror", "move_transpose", "move_copy"}[int(back[0][0])+1]
}

// mover does a job that only moves samples, at the speed of a copy.
type mover struct {
	env     *pipeline.Env
	back    frame.Matrix
	call    *ops.Call[moveArgs]
	work    sampling
	onArray pipeline.Worker // the sampler, once a frame has come in a CUDA array
}

func (s sampling) startMover(env *pipeline.Env, back frame.Matrix) (pipeline.Worker, error) {
	call, err := ops.Load[moveArgs](env, "move", moveKernel(back))
	if err != nil {
		return nil, err
	}
	return &mover{env: env, back: back, call: call, work: s}, nil
}

func (m *mover) Process(ctx context.Context, in []*frame.Frame, out *frame.Frame) (err error) {
	if in[0].Planes[0].Surface != 0 || out.Planes[0].Surface != 0 {
		if m.onArray == nil {
			if m.onArray, err = m.work.startSampler(m.env); err != nil {
				return err
			}
		}
		return m.onArray.Process(ctx, in, out)
	}
	a := &m.call.Args
	*a = moveArgs{}
	for i := range out.Format.Pixel.Planes() {
		p := m.plane(in[0], out, i)
		across := m.share(&p)
		p.first, p.end = a.down, a.down+(p.to.Height+p.band-1)/p.band
		a.planes[i], a.across, a.down = p, max(a.across, across), p.end
	}
	return m.call.Launch(frame.Shape{Work: image.Pt(int(a.across), int(a.down))})
}

func (m *mover) plane(in, out *frame.Frame, i int) movedPlane {
	from := ops.RowsOf(m.env, in, i)
	size, _ := frame.Format{Pixel: in.Format.Pixel, Size: image.Pt(1, 1)}.Plane(i)
	x, y := int(m.back[0][2]), int(m.back[1][2])
	if i > 0 { // only 4:2:0 has more planes
		x, y = x/2, y/2
	}
	step := func(axis int) int32 { return int32(m.back[0][axis])*int32(size) + int32(m.back[1][axis])*from.Pitch }
	return movedPlane{
		to: ops.RowsOf(m.env, out, i), origin: from.Address + uint64(y*int(from.Pitch)+x*size),
		along: step(0), below: step(1), size: int32(size),
	}
}

// share sets a plane's band, and returns the items across it, as move_block takes them.
func (m *mover) share(p *movedPlane) int32 {
	const rows, run, warp = 4, 16, 32
	bytes := int32(run)
	switch p.band = rows; {
	case m.back[0][0] == 0:
		side := max(rows, 8/p.size)
		p.band, bytes = 4*side, 8*side*p.size
		return (p.to.Bytes + bytes - 1) / bytes * warp
	case m.back[0][0] > 0:
		p.along, p.size = 1, 1
	case p.size == 3:
		bytes = 12
	}
	return (p.to.Bytes + bytes - 1) / bytes
}

func (*mover) Close() error { return nil }
