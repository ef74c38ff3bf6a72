package cuda

import (
	"context"
	"encoding/binary"
	"image"
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// These are as in depth.cpp. The bins are even in the root of the range, so near ones are finer.
const (
	rangeBins    = 512
	raysStopped  = rangeBins
	raysThrough  = rangeBins + 1
	sectorCounts = rangeBins + 2
	sweepRun     = 16
)

type obstaclesArgs struct {
	from, counts                   ops.Rows
	across, down                   int32
	ray                            [3][3]float32
	eye                            [3]float32
	top, bottom, nearest, farthest float32
}

// sweep is the work of an obstacles stage.
type sweep struct {
	Obstacles
	size     image.Point
	ray      frame.Matrix // from a pixel to the vehicle's axes, at a depth of 1
	position [3]float64
}

// stance is a camera in level axes that follow the vehicle's heading: ahead, right and down.
type stance struct {
	ray    frame.Matrix
	eye    [3]float64
	bottom float64 // of the slab
	known  bool    // false if the vehicle is only taken to be level
}

type sweepWorker struct {
	sweep
	env    *pipeline.Env
	count  *ops.Call[obstaclesArgs]
	counts *ops.Scratch
	// The device's counts are never cleared: a frame's are what they have risen by.
	now, before []byte
	warned      bool
}

func (s sweep) start(p *passes) pipeline.WorkerFunc {
	const bytes = 4 * sectorCounts * frame.Sectors
	w := &sweepWorker{sweep: s, env: p.env, counts: p.zeros(4*sectorCounts, frame.Sectors), now: p.landing(bytes), before: make([]byte, bytes)}
	w.count = loadPass(p, "depth", "obstacles_count", obstaclesArgs{
		counts: w.counts.Rows, across: int32(s.size.X), down: int32(s.size.Y+sweepRun-1) / sweepRun,
		top: float32(-s.Above), nearest: float32(s.MinRange), farthest: float32(s.MaxRange),
	})
	return w.process
}

func (w *sweepWorker) process(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
	at, a := w.stance(in[0].Vehicle), &w.count.Args
	if !at.known && !w.warned {
		w.warned = true
		w.env.Log.Warn("the vehicle's attitude is unknown; such frames are taken as level, and have no clear sector. Add a mavlink stage, or set level if it never tilts")
	}
	a.from, a.bottom = ops.RowsOf(w.env, in[0], 0), float32(at.bottom)
	for i, row := range at.ray {
		a.ray[i], a.eye[i] = [3]float32{float32(row[0]), float32(row[1]), float32(row[2])}, float32(at.eye[i])
	}
	if err := w.count.Launch(frame.Shape{Work: image.Pt(int(a.across), int(a.down))}); err != nil {
		return err
	}
	if err := w.counts.Read(w.now); err != nil {
		return err
	}
	fence, err := w.env.Stream.Signal()
	if err == nil {
		err = fence.Wait(ctx, nil)
	}
	if err != nil {
		return err
	}
	found := &out.Results.Obstacles
	found.Valid, found.Min, found.Max = true, w.MinRange, w.MaxRange
	for i := range found.Distances {
		found.Distances[i] = float32(w.distance(i, &at))
	}
	copy(w.before, w.now)
	return nil
}

func (w *sweepWorker) stance(v frame.VehicleState) stance {
	tilt, known := frame.Identity(), w.Level
	if v.HasAttitude && !w.Level {
		r := v.Attitude.Matrix()
		sin, cos := math.Sincos(math.Atan2(r[1][0], r[0][0]))
		tilt, known = frame.Matrix{{cos, sin, 0}, {-sin, cos, 0}, {0, 0, 1}}.Mul(r), true
	}
	s := stance{ray: tilt.Mul(w.ray), eye: tilt.Apply(w.position), bottom: w.Below, known: known}
	height, ok := v.Height, v.HasHeight
	if w.Height != nil {
		height, ok = *w.Height, true
	}
	if ok {
		s.bottom = min(s.bottom, max(height, 0)-w.GroundMargin)
	}
	return s
}

// distance is the near edge of the bin in which a sector's points become enough.
func (w *sweepWorker) distance(sector int, at *stance) float64 {
	count := func(bin int) int {
		i := 4 * (sector*sectorCounts + bin)
		return int(binary.LittleEndian.Uint32(w.now[i:]) - binary.LittleEndian.Uint32(w.before[i:]))
	}
	points := 0
	for bin := range rangeBins {
		if points += count(bin); points >= w.MinPixels {
			return max(w.MaxRange*float64(bin*bin)/(rangeBins*rangeBins), w.MinRange)
		}
	}
	through := count(raysThrough)
	if at.known && through >= w.MinPixels && float64(through) >= w.Coverage*float64(through+count(raysStopped)) && w.inView(sector, at) {
		return math.Inf(1)
	}
	return math.NaN()
}

// inView reports whether the picture holds the four corners of the slab's far end in a sector.
func (w *sweepWorker) inView(sector int, at *stance) bool {
	toPixel, _ := at.ray.Inverse()
	for _, side := range [...]float64{-0.5, 0.5} {
		sin, cos := math.Sincos((float64(sector) + side) * 2 * math.Pi / frame.Sectors)
		for _, down := range [...]float64{-w.Above, at.bottom} {
			p := toPixel.Apply([3]float64{w.MaxRange*cos - at.eye[0], w.MaxRange*sin - at.eye[1], down - at.eye[2]})
			if x, y := p[0]/p[2]+0.5, p[1]/p[2]+0.5; p[2] <= 0 || x < 0 || y < 0 || x > float64(w.size.X) || y > float64(w.size.Y) {
				return false
			}
		}
	}
	return true
}
