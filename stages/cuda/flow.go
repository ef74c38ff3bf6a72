package cuda

import (
	"context"
	"fmt"
	"image"
	"time"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// Flow measures how the whole picture moves from frame to frame.
type Flow struct{}

// Spec implements [pipeline.Stage].
func (Flow) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "flow", Device: device.Open,
		Doc: "Passes its input on, with how far the scene has moved since the frame before: in pixels, and with a calibration in radians.",
	}
}

// Plan implements [pipeline.Operator].
func (Flow) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	_, planar := levelsOf(in[0].Format)
	c, err := planInput(in, planar || packedLuma[in[0].Format.Pixel].bytes > 0, frame.RGBA)
	if err != nil {
		return c, err
	}
	from, view := c.Format, in[0].View
	if min(from.Size.X, from.Size.Y) < flowLeastSide {
		return c, pipeline.KeyErrorf("from", "the input is %s, but flow needs %dx%[2]d pixels at least; give it a larger frame", from, flowLeastSide)
	}
	g := flowGridOf(from.Size)
	c.Passes, c.Inputs[0].Gathers = true, planar
	c.Notes = append(c.Notes, fmt.Sprintf("follows %dx%d points through %d levels, the finest of %dx%d", g.points.X, g.points.Y, g.levels, g.finest.X, g.finest.Y))
	if view.Camera == nil {
		c.Notes = append(c.Notes, "without a calibration it gives pixels, and no angles")
	}
	c.Work = workOfPasses(func(p *passes) pipeline.WorkerFunc { return startFlow(p, from, view).process })
	return c, nil
}

const (
	flowWindow    = 16 // side in flow.cpp
	flowLeastSide = 64
)

// flowGrid is where points are followed.
type flowGrid struct {
	size, finest image.Point // of the frame, and of the finest level that is searched
	skipped      int         // levels finer than that
	levels       int         // that are searched
	points       image.Point
}

func flowGridOf(size image.Point) flowGrid {
	const (
		longest  = 1024 // in a larger frame a window would hold more blur than detail
		coarsest = 28   // leaves a window room to move
		points   = 16   // along the longer side
	)
	g := flowGrid{size: size, finest: size}
	for max(g.finest.X, g.finest.Y) > longest && min(g.finest.X, g.finest.Y) >= 2*flowLeastSide {
		g.finest, g.skipped = g.finest.Div(2), g.skipped+1
	}
	for min(g.finest.X, g.finest.Y)>>g.levels >= coarsest {
		g.levels++
	}
	g.points = g.finest.Div(max(max(g.finest.X, g.finest.Y)/points, flowWindow))
	g.points = image.Pt(max(g.points.X, 4), max(g.points.Y, 4))
	return g
}

type flowLevelArgs struct{ from, to ops.Rows }

type flowArgs struct {
	before, now, tracks ops.Rows
	levels              int32
}

// flowTrack is FlowTrack of flow.cpp.
type flowTrack struct{ x, y, dx, dy, doubt float32 }

type flowWorker struct {
	flowGrid
	env          *pipeline.Env
	brightness   func(*frame.Frame) (ops.Rows, error)
	first, halve *ops.Call[flowLevelArgs]
	track        *ops.Call[flowArgs]
	before, now  []ops.Rows // two pyramids, which take turns
	tracks       *ops.Scratch
	seen         []byte // tracks, on the CPU
	plane        *flowPlane
	fit          flowFit
	started      bool
	last         time.Duration
}

func startFlow(p *passes, f frame.Format, view *frame.View) *flowWorker {
	l, _ := levelsOf(f)
	g, first := flowGridOf(f.Size), "flow_smooth"
	if g.skipped > 0 {
		first = "flow_halve"
	}
	rowBytes := g.points.X * int(unsafe.Sizeof(flowTrack{}))
	return &flowWorker{
		flowGrid: g, env: p.env, brightness: p.brightness(f), plane: newFlowPlane(g, view),
		first:  loadPass(p, "flow", l.kernel(first), flowLevelArgs{}),
		halve:  loadPass(p, "flow", "flow_halve_4", flowLevelArgs{}),
		track:  loadPass(p, "flow", "flow_track", flowArgs{}),
		before: g.pyramid(p), now: g.pyramid(p),
		tracks: p.zeros(rowBytes, g.points.Y),
		seen:   p.landing(rowBytes * g.points.Y),
	}
}

// pyramid lays levels of floats out one below the other. A frame that is too large to search starts halved.
func (g flowGrid) pyramid(p *passes) []ops.Rows {
	halved := min(g.skipped, 1)
	size := g.size.Div(1 << halved)
	next, all := p.zeros(4*size.X, 2*size.Y).Rows, make([]ops.Rows, g.skipped-halved+g.levels)
	for i := range all {
		next.Bytes, next.Height = int32(size.X>>i*4), int32(size.Y>>i)
		all[i] = next
		next.Address += uint64(next.Pitch) * uint64(next.Height)
	}
	return all
}

func (w *flowWorker) process(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
	interval, follows := in[0].Time-w.last, w.started
	w.started, w.last, w.before, w.now = true, in[0].Time, w.now, w.before
	if err := w.build(in[0]); err != nil || !follows || interval <= 0 {
		return err
	}
	if err := w.follow(ctx); err != nil {
		return err
	}
	tracks := unsafe.Slice((*flowTrack)(unsafe.Pointer(&w.seen[0])), w.points.X*w.points.Y)
	w.fit.pairs = w.plane.pairs(w.fit.pairs[:0], tracks)
	out.Results.Flow = w.plane.flow(w.fit.solve(w.plane.pixel))
	out.Results.Flow.Interval = interval
	return nil
}

func (w *flowWorker) build(in *frame.Frame) error {
	from, err := w.brightness(in)
	for i, pass := 0, w.first; i < len(w.now) && err == nil; i, pass = i+1, w.halve {
		to := w.now[i]
		pass.Args, from = flowLevelArgs{from, to}, to
		err = pass.Launch(ops.Teams(image.Pt(int(to.Bytes/4), int(to.Height)), image.Pt(1, 1)))
	}
	return err
}

func (w *flowWorker) follow(ctx context.Context) error {
	finest := len(w.now) - w.levels
	w.track.Args = flowArgs{before: w.before[finest], now: w.now[finest], tracks: w.tracks.Rows, levels: int32(w.levels)}
	// A point counts as its window's pixels, by which the CPU shares the rows out.
	work := image.Pt(w.points.X*flowWindow*flowWindow, w.points.Y)
	if err := w.track.Launch(frame.Shape{Work: work, Block: image.Pt(flowWindow, 1), Grid: w.points}); err != nil {
		return err
	}
	if err := w.tracks.Read(w.seen); err != nil {
		return err
	}
	fence, err := w.env.Stream.Signal()
	if err != nil {
		return err
	}
	return fence.Wait(ctx, nil)
}
