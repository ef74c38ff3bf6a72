package cuda

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

var (
	shear    = [][]float64{{0.9, 0.3, -2.4}, {-0.2, 1.1, 1.7}}
	keystone = [][]float64{{1.1, 0.2, -3}, {0.05, 1.2, -2}, {0.0004, 0.002, 1}}
)

// OpenCV rounds positions to 1/32 of a pixel, which shows at the black border.
func warpRival(op pipeline.Operator, in rig.Picture, matrix string, size image.Point) rival {
	r := rival{trial{op: op, in: in}, fmt.Sprintf("warp(picture, %s, %v, (0, 0, 0, 255))", matrix, size), 3}
	if in.Format.Pixel == frame.RGBA {
		r.tolerance = 5 // alpha has further to go
	}
	return r
}

func TestWarp(t *testing.T) {
	// The second is negated, and the third has a horizon in its output.
	others := [][][]float64{{{-1, 0.1, 70}, {0, 2, 0}}, {{-2, 0, 1}, {0, -2, 0}, {0, -0.004, -2}}, {{1, 0, 0}, {0, 1, 0}, {0.011, 0.03, -0.4}}}
	var rivals []rival
	for i, p := range []frame.Pixel{frame.Gray8, frame.RGB, frame.RGBA} {
		for _, size := range awkward {
			for _, w := range []Warp{{Matrix: shear}, {Matrix: keystone, Size: image.Pt(75, 38)}, {Matrix: others[(i+size.X)%3], Size: image.Pt(90, 60)}} {
				rivals = append(rivals, warpRival(w, waves(p, size), literal(t, w.Matrix), cmp.Or(w.Size, size)))
			}
		}
	}
	// The chroma's pixels are twice the size, and their first centre is at (0.5, 0.5).
	planar := Warp{Matrix: [][]float64{{1.3, 0.2, -14}, {-0.1, 1.4, -6}}, Size: image.Pt(48, 36)}
	const chroma = "[[1.3, 0.2, -6.875], [-0.1, 1.4, -2.925]]"
	for _, p := range []frame.Pixel{frame.NV12, frame.I420} {
		call := fmt.Sprintf("[warp(planes[0], %s, (48, 36), 16)] + [warp(p, %s, (24, 18), (128, 128)) for p in planes[1:]]", literal(t, planar.Matrix), chroma)
		rivals = append(rivals, rival{trial{op: planar, in: waves(p, image.Pt(64, 48))}, call, 2})
	}
	suite(t, 1, rivals)
}

// randomMove returns a crop, a turn or a warp that fits a frame and keeps its middle in view.
func randomMove(r *rand.Rand, size image.Point, perspective bool) pipeline.Operator {
	about := func(span float64) float64 { return (2*r.Float64() - 1) * span }
	switch r.IntN(5) {
	case 0:
		x, y := r.IntN(size.X/5), r.IntN(size.Y/5)
		return Crop{X: x, Y: y, Size: size.Sub(image.Pt(x+r.IntN(size.X/5), y+r.IntN(size.Y/5)))}
	case 1, 2:
		return Rotate{Degrees: float64(90 * r.IntN(4)), Flip: Flip(r.IntN(4))}
	case 3:
		return Rotate{Degrees: about(180), Flip: Flip(r.IntN(4)), Expand: r.IntN(2) == 0}
	}
	w := Warp{Matrix: [][]float64{{1 + about(0.15), about(0.1), about(4)}, {about(0.1), 1 + about(0.15), about(4)}}}
	if perspective {
		w.Matrix = append(w.Matrix, []float64{about(0.001), about(0.001), 1})
	}
	return w
}

// randomGeometry mixes those with the other geometric stages.
func randomGeometry(t *testing.T, r *rand.Rand, in pipeline.Feed) (ops []pipeline.Operator) {
	perspective := r.IntN(3) == 0
	for range 2 + r.IntN(3) {
		op := randomMove(r, in.Format.Size, perspective)
		if kind := r.IntN(8); kind == 0 && !perspective {
			op = Undistort{}
		} else if kind == 1 {
			op = Resize{Size: image.Pt(50+r.IntN(60), 50+r.IntN(60)), Fit: Fit(r.IntN(3))}
		}
		ops, in = append(ops, op), after(t, in, op)
	}
	return ops
}

// coordinates is a picture whose red and green are twice its x and y, and whose blue is full.
func coordinates(p frame.Pixel, size image.Point) rig.Picture {
	picture := rig.NewPicture(frame.Format{Pixel: p, Size: size})
	step := len(picture.Planes[0]) / (size.X * size.Y)
	for i := range size.X * size.Y {
		copy(picture.Planes[0][step*i:][:step], []byte{byte(i % size.X * 2), byte(i / size.X * 2), 255, 255})
	}
	return picture
}

// Wherever the stages apart show the picture, one launch must show the same place, and that must
// be the one that ToSource names. Wherever they show only black, so must it.
func TestFusedGeometryShowsWhatTheStagesApartShow(t *testing.T) {
	source := coordinates(frame.RGBA, image.Pt(96, 72))
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		h, fused := newHarness(t, b), 0
		for seed := uint64(0); seed < 300 && !t.Failed(); seed++ {
			r := rand.New(rand.NewPCG(4, seed))
			in := trial{in: source, camera: lens(lenses[r.IntN(3)], source.Format.Size, 0.03)}.feed()
			ops := randomGeometry(t, r, in)
			what := fmt.Sprintf("seed %d, %#v", seed, ops)
			apart, joined, ok := chain(t, in, ops...)
			want := source
			for _, work := range apart {
				want = h.work(what, work, want, aligned)
			}
			got := want
			if ok {
				got = h.work(what, joined, source, []int{aligned, 1}[seed%2])
				fused++
			}
			checkPlaces(t, what, got, want, after(t, in, ops...).View)
		}
		if fused < 180 {
			t.Errorf("only %d chains were fused", fused)
		}
	})
}

func checkPlaces(t *testing.T, what string, got, want rig.Picture, view *frame.View) {
	size, shown := want.Format.Size, 0
	for i := range size.X * size.Y {
		at, g, w := image.Pt(i%size.X, i/size.X), got.Planes[0][4*i:][:3], want.Planes[0][4*i:][:3]
		x, y := view.ToSource(float64(at.X), float64(at.Y))
		off := func(a byte, b float64) bool { return math.Abs(float64(a)-b) > 2.5 }
		switch {
		case w[2] == 0 && g[2] > 1:
			t.Errorf("%s: %v is %v, want black", what, at, g)
		case w[2] < 255:
			continue
		case g[2] < 254 || off(g[0], float64(w[0])) || off(g[1], float64(w[1])):
			t.Errorf("%s: %v is %v, want %v", what, at, g, w)
		case off(w[0], 2*x) || off(w[1], 2*y):
			t.Errorf("%s: %v maps to (%.2f, %.2f), but shows %v / 2", what, at, x, y, w[:2])
		default:
			shown++
			continue
		}
		return
	}
	if shown < size.X*size.Y/20 {
		t.Errorf("%s: only %d pixels show the picture", what, shown)
	}
}

// Crops and quarter turns resample nothing, so fusing them changes no pixel, whatever the filter.
func TestFusedMovesChangeNoPixel(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		h := newHarness(t, b)
		for seed := uint64(0); seed < 200 && !t.Failed(); seed++ {
			r := rand.New(rand.NewPCG(5, seed))
			picture := noise(movable[r.IntN(4)], image.Pt(50+r.IntN(60), 50+r.IntN(60)), int(seed))
			in := trial{in: picture, camera: lens(lenses[r.IntN(3)], picture.Format.Size, 0.03)}.feed()
			resize := Resize{Size: image.Pt(40+r.IntN(60), 40+r.IntN(60)), Fit: Fit(r.IntN(2) * 2)}
			resampler := []pipeline.Operator{Crop{}, resize, Undistort{}, Warp{Matrix: keystone}, Rotate{Degrees: 20}}[seed%5]
			if seed%20 == 1 {
				resize.Filter, resize.Fit = []Filter{Nearest, Bicubic}[r.IntN(2)], Fit(r.IntN(3))
				resampler = resize
			}
			var ops []pipeline.Operator
			for out, place := in, r.IntN(4); len(ops) < 4; {
				op := randomMove(r, out.Format.Size, false)
				turn, turns := op.(Rotate)
				if _, crops := op.(Crop); len(ops) == place {
					op = resampler
				} else if !crops && (!turns || math.Mod(turn.Degrees, 90) != 0 || seed%20 == 1) {
					continue
				}
				ops, out = append(ops, op), after(t, out, op)
			}
			what := fmt.Sprintf("seed %d, %#v of %s", seed, ops, picture.Format)
			apart, joined, ok := chain(t, in, ops...)
			if !ok {
				t.Fatalf("%s was not joined", what)
			}
			want := picture
			for _, work := range apart {
				want = h.work(what, work, want, aligned)
			}
			tolerance := float64(min(seed%5, 1)) // for the rounding of positions
			if picture.Format.Pixel == frame.Gray16 {
				tolerance *= 26
			}
			compare(t, what, h.work(what, joined, picture, aligned), numbers(want), tolerance)
		}
	})
}

func TestCameraFollowsEveryMove(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(6, seed))
		in := feed(frame.Gray8, 96, 64)
		raw := lens(lenses[r.IntN(3)], in.Format.Size, r.Float64()/5)
		in.View.Camera = raw
		ops := randomGeometry(t, r, in)
		out := after(t, in, ops...)
		ray := [3]float64{r.Float64() - 0.5, r.Float64() - 0.5, 1}
		x, y := out.View.ToSource(out.View.Camera.Project(out.View.Camera.R.Apply(ray)))
		if wantX, wantY := raw.Project(ray); math.Hypot(x-wantX, y-wantY) > 1e-8 || out.View.Camera.Size != out.Format.Size {
			t.Fatalf("seed %d, %#v: (%g, %g), want (%g, %g)", seed, ops, x, y, wantX, wantY)
		}
	}
}

// The lens is off centre, so a calibration that did not turn with the frame would show.
func TestUndistortCommutesWithTurns(t *testing.T) {
	h, path := newHarness(t, pipeline.CPU), filepath.Join(t.TempDir(), "lens.yaml")
	h.must(os.WriteFile(path, []byte("width: 64\nheight: 48\nK: [50, 0, 25, 0, 45, 30, 0, 0, 1]\nD: [-0.3, 0, 0.02, 0, 0]\n"), 0o600))
	picture := noise(frame.Gray8, image.Pt(64, 48), 0)
	run := func(ops ...pipeline.Operator) rig.Picture {
		apart, _, _ := chain(t, trial{in: picture}.feed(), ops...)
		return h.work("the second", apart[1], h.work("the first", apart[0], picture, 0), 0)
	}
	for _, turn := range []Rotate{{Degrees: 90}, {Degrees: 180}, {Flip: FlipHorizontal}} {
		compare(t, fmt.Sprint(turn), run(turn, Undistort{Calibration: path}), numbers(run(Undistort{Calibration: path}, turn)), 1)
	}
}
