package cuda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// Motion finds what moves in front of a camera that stands still.
type Motion struct {
	MinArea   int           `key:"min_area" min:"1" default:"1/2000 of the source's frame" doc:"The fewest pixels of the source that must move together to give a box."`
	Threshold int           `key:"threshold" min:"1" max:"65535" default:"16, or 4112 for gray16" doc:"The least difference from the background that counts, in levels of brightness. Noise raises it."`
	Settle    time.Duration `key:"settle" min:"10ms" max:"1h" default:"1s" doc:"What stays still for this long becomes background."`
	Output    MotionOutput  `key:"output" doc:"What carries the boxes: the input, without a copy, or a gray8 mask that is white where something moves."`
}

// Spec implements [pipeline.Stage].
func (Motion) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "motion", Doc: "Learns the background of a fixed camera, and adds a box for each thing that moves in front of it.", Device: device.Open}
}

// Plan implements [pipeline.Operator].
func (m Motion) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	l, planar := levelsOf(in[0].Format)
	c, err := planInput(in, planar || packedLuma[in[0].Format.Pixel].bytes > 0, frame.RGBA)
	from, grid := c.Format, motionGridOf(c.Format.Size)
	if c.Passes = m.Output == MotionInput; !c.Passes {
		c.Format = frame.Format{Pixel: frame.Gray8, Size: from.Size}
	}
	c.Notes = append(c.Notes, fmt.Sprintf("watches %dx%d cells of %dx%[3]d pixels, which the CPU joins into boxes", grid.cells.X, grid.cells.Y, 1<<grid.shift))
	if from.Pixel == frame.Gray16 && m.Threshold == 0 {
		c.Notes = append(c.Notes, "the default threshold suits all 16 bits; set a lower one for a thermal or depth camera")
	}
	c.Work = workOfPasses(func(p *passes) pipeline.WorkerFunc { return m.start(p, from, in[0].View).process })
	return c, errors.Join(err, l.checkGray("threshold", &m.Threshold))
}

type motionArgs struct {
	from, to, cells, changes, moved ops.Rows
	medians                         uint64
	shift                           int32
	black, stretch, white           float32
	threshold, settle, elapsed      float32
}

type motionWorker struct {
	env                  *pipeline.Env
	args                 motionArgs
	brightness           func(*frame.Frame) (ops.Rows, error)
	measure, judge, mask *ops.Call[motionArgs] // mask is nil if the input is passed on
	medians              histogram
	moved                *ops.Scratch
	seen                 []byte // moved, on the CPU
	blobs                *motionBlobs
	started              bool
	last                 time.Duration
}

func (m Motion) start(p *passes, f frame.Format, view *frame.View) *motionWorker {
	const cellBytes = 24 // MotionCell in motion.cpp
	l, _ := levelsOf(f)
	grid := motionGridOf(f.Size)
	cells := grid.cells
	w := &motionWorker{
		env:        p.env,
		brightness: p.brightness(f),
		measure:    loadPass(p, "motion", l.kernel("motion_measure"), motionArgs{}),
		judge:      loadPass(p, "motion", "motion_judge", motionArgs{}),
		medians:    p.histogram(goalMedian, levels{bytes: 1}, cells, image.Pt(1, 2)),
		moved:      p.zeros(cells.X, cells.Y),
		seen:       p.landing(cells.X * cells.Y),
		blobs:      newMotionBlobs(grid, view, cmp.Or(float64(m.MinArea), float64(view.SourceSize.X*view.SourceSize.Y)/2000)),
	}
	if m.Output == MotionMask {
		w.mask = loadPass(p, "motion", "motion_mask", motionArgs{})
	}
	w.args = motionArgs{
		cells: p.zeros(cells.X*cellBytes, cells.Y).Rows, changes: p.zeros(cells.X, 2*cells.Y).Rows, moved: w.moved.Rows,
		medians: w.medians.Args.result, shift: int32(grid.shift), stretch: 1, white: float32(l.white()),
		threshold: float32(cmp.Or(m.Threshold, 16*l.white()/255)), settle: float32(cmp.Or(m.Settle, time.Second).Seconds()), elapsed: -1,
	}
	if l.limited != 0 {
		w.args.black, w.args.stretch = 16, 255.0/219
	}
	return w
}

// landing returns RAM for a copy from the device. A GPU fills pinned memory without holding its caller up.
func (p *passes) landing(bytes int) []byte {
	if p.err != nil || !p.env.Device.Abilities().CachesZeroCopy() {
		return make([]byte, bytes)
	}
	var block frame.Block
	if block, p.err = p.env.Device.Alloc(bytes, frame.ZeroCopy); p.err == nil {
		p.closers = append(p.closers, block.Owner.Free) // after a scratch, whose closing waits for the stream
	}
	return block.Data
}

func (w *motionWorker) process(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
	if w.started {
		w.args.elapsed = float32(max(in[0].Time-w.last, 0).Seconds())
	}
	w.started, w.last = true, in[0].Time
	if err := w.enqueue(in[0]); err != nil {
		return err
	}
	fence, err := w.env.Stream.Signal()
	if err == nil && w.mask != nil {
		w.mask.Args = w.args
		w.mask.Args.to = ops.RowsOf(w.env, out, 0)
		err = w.mask.Launch(ops.Patches(out.Format.Size, 1))
	}
	if err == nil {
		err = fence.Wait(ctx, nil)
	}
	if err == nil {
		out.Results.Detections = w.blobs.find(w.seen, out.Results.Detections)
	}
	return err
}

func (w *motionWorker) enqueue(in *frame.Frame) (err error) {
	if w.args.from, err = w.brightness(in); err != nil {
		return err
	}
	w.measure.Args, w.judge.Args = w.args, w.args
	shape := ops.Teams(w.blobs.cells, image.Pt(1, 1))
	if err := w.measure.Launch(shape); err != nil {
		return err
	}
	if err := w.medians.count(w.args.changes); err != nil {
		return err
	}
	if err := w.judge.Launch(shape); err != nil {
		return err
	}
	return w.moved.Read(w.seen)
}

// MotionOutput is the picture that [Motion] puts out.
type MotionOutput uint8

// The outputs of motion.
const (
	MotionInput MotionOutput = iota
	MotionMask
)

// Choices lists the names that a file may use, indexed by value.
func (MotionOutput) Choices() []string { return []string{"input", "mask"} }

func (o MotionOutput) String() string { return enum.Name(o) }
