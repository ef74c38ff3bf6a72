package cuda

import (
	"fmt"
	"image"
	"math/rand/v2"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

var (
	writable = []frame.Pixel{frame.RGB, frame.BGR, frame.RGBA, frame.BGRA, frame.Gray8, frame.Gray16, frame.NV12, frame.I420}
	lenses   = []frame.Lens{frame.PlumbBob, frame.Rational, frame.Fisheye}
	imageNet = Tensor{Mean: []float64{0.485, 0.456, 0.406}, Std: []float64{0.229, 0.224, 0.225}}
)

// everyOperator gives each operator and filter on one picture.
func everyOperator(in rig.Picture) (all []trial) {
	for _, to := range writable {
		all = append(all, trial{op: Convert{to}, in: in})
	}
	for filter := range Bicubic + 1 {
		all = append(all,
			trial{op: Resize{Size: image.Pt(13, 7), Filter: filter}, in: in},
			trial{op: Resize{Size: image.Pt(46, 51), Filter: filter, Fit: Letterbox}, in: in},
			trial{op: Resize{Size: image.Pt(11, 30), Filter: filter, Fit: CropToFit}, in: in})
	}
	for _, model := range lenses {
		all = append(all, trial{op: Undistort{}, in: in, camera: lens(model, in.Format.Size, 0.05)})
	}
	// A lens that is not turned has code of its own on the GPU.
	all = append(all, trial{op: Undistort{}, in: in, camera: lens(frame.PlumbBob, in.Format.Size, 0)})
	for _, t := range []Tensor{
		{},
		{Size: image.Pt(21, 21), Fit: Letterbox, Mean: imageNet.Mean, Std: imageNet.Std},
		{Size: image.Pt(9, 14), Order: OrderBGR, Layout: frame.NHWC, DType: frame.Float16, Mean: imageNet.Mean, Std: imageNet.Std},
		{Layout: frame.NHWC, Scale: 1, Mean: []float64{127}, Std: []float64{128}},
		{Order: OrderBGR, DType: frame.Uint8},
		{Size: image.Pt(5, 4), Filter: Area, Order: OrderGray, DType: frame.Float16},
	} {
		all = append(all, trial{op: t, in: in})
	}
	return all
}

// bothWays checks a trial against the reference and, to within a level, against the CPU.
func bothWays(h, cpu *harness, c trial, pad int) {
	h.t.Helper()
	got := h.run(c, pad)
	c.check(h.t, got)
	compare(h.t, fmt.Sprintf("%s, padded by %d, against the CPU", c, pad), got, numbers(cpu.run(c, 0)), oneLevel(got.Format))
}

func TestEveryOperatorOnEveryFormat(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		h, cpu := newHarness(t, b), newHarness(t, pipeline.CPU)
		for p := frame.RGB; p < frame.Tensor && !t.Failed(); p++ {
			for i, shape := range []struct{ w, h, pad int }{{32, 18, 0}, {37, 23, aligned}, {35, 22, 3}, {1, 1, 0}, {2, 3, 1}} {
				for _, c := range everyOperator(noise(p, image.Pt(shape.w, shape.h), int(p)+i)) {
					bothWays(h, cpu, c, shape.pad)
				}
			}
		}
	})
}

func TestRandomOperatorsOnSmallGrids(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		h, cpu := newHarness(t, b), newHarness(t, pipeline.CPU)
		h.stream.narrowed = true
		for seed := 0; seed < 400 && !t.Failed(); seed++ {
			r := rand.New(rand.NewPCG(1, uint64(seed)))
			size := func() image.Point { return image.Pt(1+r.IntN(70), 1+r.IntN(50)) }
			c := trial{in: noise(frame.Pixel(1+r.IntN(int(frame.Tensor)-1)), size(), seed)}
			filter, fit := Filter(r.IntN(4)), Fit(r.IntN(3))
			switch seed % 4 {
			case 0:
				c.op = Convert{writable[r.IntN(len(writable))]}
			case 1:
				c.op = Resize{size(), filter, fit}
			case 2:
				c.op = Tensor{Size: size(), Filter: filter, Fit: fit, Order: Order(r.IntN(3)), Layout: frame.Layout(r.IntN(2)), DType: frame.DType(r.IntN(3))}
			default:
				// The yaw is enough to put some rays behind the camera.
				c.op, c.camera = Undistort{}, lens(frame.Lens(r.IntN(4)), c.in.Format.Size, 2.4*r.Float64()-1.2)
			}
			bothWays(h, cpu, c, r.IntN(7)-1)
		}
	})
}

func TestRampIsNotShifted(t *testing.T) {
	ramp := rig.NewPicture(frame.Format{Pixel: frame.Gray8, Size: image.Pt(256, 1)})
	for x := range ramp.Planes[0] {
		ramp.Planes[0][x] = byte(x)
	}
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		h := newHarness(t, b)
		for _, width := range []int{64, 128, 100, 85, 255, 300, 512} {
			want := make([]float64, width)
			for x := range want {
				want[x] = clip((float64(x)+0.5)*256/float64(width) - 0.5) // 4x + 1.5 at 64
			}
			// Area weighs steps, and OpenCV's cubic does not keep a line straight.
			for filter, tolerance := range []float64{Bilinear: 0.501, Nearest: 0.501, Area: 0.6, Bicubic: 0.6} {
				c := trial{op: Resize{Size: image.Pt(width, 1), Filter: Filter(filter)}, in: ramp}
				compare(t, c.String(), h.run(c, 0), want, tolerance)
			}
		}
	})
}

func TestNearestPicksExactlyAtTheLargestSizes(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		h := newHarness(t, b)
		for _, widths := range [][2]int{{frame.MaxSide, frame.MaxSide - 1}, {16382, 16383}, {16380, 12285}, {10, 16375}} {
			c := trial{op: Resize{Size: image.Pt(widths[1], 1), Filter: Nearest}, in: noise(frame.Gray8, image.Pt(widths[0], 1), 0)}
			c.check(t, h.run(c, 0))
		}
	})
}

func TestProcessDoesNotAllocate(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		h := newHarness(t, b)
		c := trial{op: Resize{Size: image.Pt(320, 240)}, in: noise(frame.NV12, image.Pt(64, 48), 0)}
		planned := plan(t, c.op, c.feed())
		w, err := planned.Work.Start(&h.env)
		h.must(err)
		in, out := []*frame.Frame{h.place(0, c.in.Format, 0)}, h.place(1, planned.Format, 0)
		allocations := testing.AllocsPerRun(50, func() { err = w.Process(t.Context(), in, out) })
		h.must(err)
		h.must(h.wait())
		if allocations != 0 {
			t.Errorf("%v allocations a frame", allocations)
		}
	})
}
