package cuda

import (
	"context"
	_ "embed"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tegra"
	"github.com/eglpipe/eglpipe/pipeline"
)

//go:embed testdata/flow.py
var flowScript string

// flowShot moves the photo by pixels. With a lens it is the camera that moves, in heights above
// the photo, and turns about a vector in its own axes.
type flowShot struct{ Move, Turn [3]float64 }

func filmPhoto(t *testing.T, photo string, size image.Point, camera *frame.Camera, shots ...flowShot) (film []rig.Picture) {
	job := map[string]any{"Photo": testkit.Shared(t, "photos/"+photo), "Size": size, "Shots": shots, "Lens": nil}
	if camera != nil {
		job["Lens"] = map[string]any{"K": camera.K, "D": camera.D, "Fisheye": camera.Lens == frame.Fisheye}
	}
	for pixels := range slices.Chunk(runOpenCV(t, flowScript, "film", literal(t, job)), size.X*size.Y) {
		film = append(film, rig.Picture{Format: frame.Format{Pixel: frame.Gray8, Size: size}, Planes: [][]byte{pixels}})
	}
	return film
}

// flowsOf returns the flow of each frame but the first, which has none.
func flowsOf(t *testing.T, b pipeline.Backend, m frame.Memory, source rig.Source, before ...pipeline.Stage) (flows []frame.Flow) {
	t.Helper()
	g := &pipeline.Graph{Backend: b}
	last := g.Add("cam", source)
	for i, s := range before {
		last = g.Add(fmt.Sprint("s", i), s, last)
	}
	g.Add("sink", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		flows = append(flows, f.Results.Flow)
		return nil
	}), g.Add("flow", Flow{}, last.In(m)))
	if rig.Run(t, g); len(flows) != len(source.Pictures) || flows[0].Valid {
		t.Fatalf("%d frames gave %+v", len(source.Pictures), flows)
	}
	return flows[1:]
}

func cpuFlows(t *testing.T, film []rig.Picture, before ...pipeline.Stage) []frame.Flow {
	t.Helper()
	return flowsOf(t, pipeline.CPU, frame.AutoMemory, rig.Source{Pictures: film}, before...)
}

func expectShift(t *testing.T, what string, got frame.Flow, x, y, tolerance float64) (miss float64) {
	t.Helper()
	if miss = math.Hypot(got.Shift[0]-x, got.Shift[1]-y); !(miss < tolerance) || !got.Valid || got.Quality < 0.1 || got.Quality > 1 {
		t.Errorf("%s: got %+v, want a shift of (%.3f, %.3f)", what, got, x, y)
	}
	return miss
}

// painted is a gray8 picture with normal noise.
func painted(size image.Point, random *rand.Rand, deviation float64, level func(x, y int) float64) rig.Picture {
	p := rig.NewPicture(frame.Format{Pixel: frame.Gray8, Size: size})
	for i := range p.Planes[0] {
		p.Planes[0][i] = byte(min(max(level(i%size.X, i/size.X)+deviation*random.NormFloat64()+0.5, 0), 255))
	}
	return p
}

// gravel has detail at every scale, and no end.
func gravel(x, y int) (level float64) {
	for shift := 1; shift <= 5; shift++ {
		h := uint32((x+shift*11)>>shift)*0x9E3779B1 ^ uint32((y+shift*7)>>shift)*0x85EBCA77 ^ uint32(shift)
		level += float64((h^h>>15)*0x2C1B3C6D>>24) / 5
	}
	return level
}

func gravelFilm(size image.Point, places ...image.Point) (film []rig.Picture) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, at := range places {
		film = append(film, painted(size, random, 1, func(x, y int) float64 { return gravel(x-at.X, y-at.Y) }))
	}
	return film
}

func TestFlowFindsKnownShiftsOfPhotos(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, c := range []struct {
		photo string
		size  image.Point
	}{{"astronaut.png", image.Pt(448, 448)}, {"chelsea.png", image.Pt(387, 241)}} {
		shots := []flowShot{{}, {}}
		for _, reach := range []float64{0.3, 0.5, 1, 2, 4, 8, 16, 24} {
			sin, cos := math.Sincos(random.Float64() * 2 * math.Pi)
			last := shots[len(shots)-1].Move
			shots = append(shots, flowShot{Move: [3]float64{last[0] + reach*cos, last[1] + reach*sin}})
		}
		film := filmPhoto(t, c.photo, c.size, nil, shots...)
		for _, light := range []struct {
			name                string
			gain, offset, noise float64 // the first two in every other frame
		}{{"clean", 1, 0, 0}, {"noisy", 1, 0, 5}, {"half the exposure", 0.5, 0, 1}, {"clipped", 1.4, 10, 1}} {
			var lit []rig.Picture
			for i, p := range film {
				gain, offset := 1+(light.gain-1)*float64(i%2), light.offset*float64(i%2)
				lit = append(lit, painted(c.size, random, light.noise, func(x, y int) float64 { return gain*float64(p.Planes[0][y*c.size.X+x]) + offset }))
			}
			worst, quality := 0.0, 1.0
			for i, got := range cpuFlows(t, lit) {
				from, to := shots[i].Move, shots[i+1].Move
				worst, quality = max(worst, expectShift(t, c.photo+", "+light.name, got, to[0]-from[0], to[1]-from[1], 0.1)), min(quality, got.Quality)
				if (got.Interval-time.Second/30).Abs() > 1 || got.Calibrated {
					t.Errorf("30 frames a second without a calibration give %+v", got)
				}
			}
			t.Logf("%s, %s: %.3f px off at worst, with a quality of %.2f at least", c.photo, light.name, worst, quality)
		}
	}
}

func TestFlowGivesTheAngleOfThePhysicalCamera(t *testing.T) {
	size, k := image.Pt(320, 240), frame.Matrix{{230, 0, 171}, {0, 226, 109}, {0, 0, 1}}
	moves := []struct {
		shot  flowShot
		angle [2]float64
	}{
		{flowShot{Turn: [3]float64{0, 0.04, 0}}, [2]float64{-0.04, 0}}, // it looks to the right
		{flowShot{Turn: [3]float64{0.03, 0, 0}}, [2]float64{0, 0.03}},  // it looks up
		{flowShot{Move: [3]float64{0.03, -0.02, 0}}, [2]float64{-math.Atan(0.03), math.Atan(0.02)}},
		{flowShot{Turn: [3]float64{0, 0, 0.05}}, [2]float64{}},
		{flowShot{Move: [3]float64{0, 0, 0.04}}, [2]float64{}},
	}
	var shots []flowShot
	for _, m := range moves {
		shots = append(shots, flowShot{}, m.shot)
	}
	for _, camera := range []*frame.Camera{
		{Size: size, K: k, R: frame.Identity(), Lens: frame.PlumbBob, D: [8]float64{-0.2, 0.06, 0.001, -0.001}},
		{Size: size, K: k, R: frame.Identity(), Lens: frame.Fisheye, D: [8]float64{0.02, -0.01}},
	} {
		source := rig.Source{Pictures: filmPhoto(t, "astronaut.png", size, camera, shots...), View: frame.View{Camera: camera}}
		for name, before := range map[string][]pipeline.Stage{
			"alone": nil, "undistorted": {Undistort{}}, "resized": {Resize{Size: image.Pt(256, 150)}},
			"cropped and turned": {Crop{X: 110, Y: 20, Size: image.Pt(200, 210)}, Rotate{Degrees: 90}},
		} {
			flows, worst := flowsOf(t, pipeline.CPU, frame.AutoMemory, source, before...), 0.0
			for i, m := range moves {
				got, what := flows[2*i], fmt.Sprintf("%v, %s, %v", camera.Lens, name, m.shot)
				worst = max(worst, expectShift(t, what, got, m.angle[0]*k[0][0], m.angle[1]*k[1][1], 0.15))
				if miss := math.Hypot(got.Angle[0]-m.angle[0], got.Angle[1]-m.angle[1]); !(miss < 0.0006) || !got.Calibrated {
					t.Errorf("%s: got %+v, want %v", what, got, m.angle)
				}
			}
			t.Logf("%v, %s: %.3f px off at worst", camera.Lens, name, worst)
		}
	}
}

func TestATurnOrAZoomOfLopsidedTextureIsNoShift(t *testing.T) {
	size := image.Pt(320, 240)
	camera := &frame.Camera{K: frame.Matrix{{300, 0, 159.5}, {0, 300, 119.5}, {0, 0, 1}}}
	film := filmPhoto(t, "chelsea.png", size, camera, flowShot{}, flowShot{Turn: [3]float64{0, 0, 0.04}}, flowShot{Turn: [3]float64{0, 0, 0.04}, Move: [3]float64{0, 0, 0.03}})
	for _, p := range film {
		for y := range size.Y {
			clear(p.Planes[0][y*size.X:][:size.X*2/5])
		}
	}
	for _, got := range cpuFlows(t, film) { // a plain mean would be about 2 px off
		expectShift(t, "with the left blank", got, 0, 0, 0.2)
	}
}

func TestFlowHasNoQualityWithoutTextureToFollow(t *testing.T) {
	size, random := image.Pt(256, 192), rand.New(rand.NewPCG(5, 6))
	grey := func(int, int) float64 { return 128 }
	for name, level := range map[string]func(x, y int) float64{
		"blank": grey, "black": func(int, int) float64 { return 0 },
		"stripes": func(x, y int) float64 { return 128 + 80*math.Sin(float64(2*x+y)/9) },
		"shading": func(x, y int) float64 { return 200 - float64((x-128)*(x-128)+(y-96)*(y-96))/400 },
		"a cut":   nil,
	} {
		var film []rig.Picture
		for i, deviation := range []float64{0, 0, 0.5, 0.5, 2, 2, 8, 8, 60, 60} {
			if name == "a cut" {
				level = func(x, y int) float64 { return gravel(x+1000*i, y) }
			}
			film = append(film, painted(size, random, deviation, level))
		}
		flows := cpuFlows(t, film)
		if name == "blank" { // whose rim is all that there is to see
			flows = append(flows, cpuFlows(t, film, Warp{Matrix: [][]float64{{0.7, 0.2, 20}, {-0.2, 0.7, 50}, {0, 0, 1}}})...)
		}
		for i, got := range flows {
			if !got.Valid || got.Quality != 0 || got.Shift != [2]float64{} {
				t.Errorf("%s, frame %d: %+v", name, i+1, got)
			}
		}
	}
}

func TestFlowIgnoresWhatMovesOnItsOwn(t *testing.T) {
	size, random := image.Pt(320, 240), rand.New(rand.NewPCG(7, 8))
	for _, own := range []image.Point{{0, 0}, {-7, 4}, {8, -3}} { // the first is a leg of the vehicle's
		var film []rig.Picture
		for i := range 2 {
			film = append(film, painted(size, random, 1, func(x, y int) float64 {
				if at := image.Pt(x, y).Sub(own.Mul(i)); at.In(image.Rect(0, 60, 150, 220)) {
					return gravel(at.X+500, at.Y)
				}
				return gravel(x-5*i, y+3*i)
			}))
		}
		got := cpuFlows(t, film)[0]
		if expectShift(t, fmt.Sprint("beside ", own), got, 5, -3, 0.1); got.Quality > 0.8 {
			t.Errorf("a third of the picture disagrees, and the quality is %.2f", got.Quality)
		}
	}
}

func TestTooFastAMoveIsFoundOrHasNoQuality(t *testing.T) {
	for reach := 20; reach < 200; reach += 12 {
		if got := cpuFlows(t, gravelFilm(image.Pt(160, 120), image.Point{}, image.Pt(reach, -reach/4)))[0]; got.Quality > 0 && math.Abs(got.Shift[0]-float64(reach)) > 1 {
			t.Errorf("a move of %d gives %+v", reach, got)
		}
	}
}

func TestFlowIsTheSameEverywhere(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for i, c := range []struct {
			size   image.Point
			format frame.Pixel
		}{
			{image.Pt(64, 64), frame.Gray8}, {image.Pt(161, 123), frame.NV12}, {image.Pt(1027, 129), frame.Gray16},
			{image.Pt(97, 130), frame.RGB}, {image.Pt(130, 97), frame.Gray16}, {image.Pt(2051, 257), frame.Gray8},
		} {
			source := rig.Source{Pictures: gravelFilm(c.size, image.Point{}, image.Pt(3, -2), image.Pt(2, 2)), Pad: i}
			var before []pipeline.Stage
			if c.format != frame.Gray8 {
				before = append(before, Convert{Format: c.format})
			}
			got := flowsOf(t, b, rig.Memories[i%len(rig.Memories)], source, before...)
			tolerance := 0.1 * float64(1+c.size.X/2048) // the widest is searched at a quarter of its size
			expectShift(t, fmt.Sprint(c), got[0], 3, -2, tolerance)
			expectShift(t, fmt.Sprint(c), got[1], -1, 4, tolerance)
			if b == pipeline.CPU {
				continue
			}
			for n, want := range flowsOf(t, pipeline.CPU, frame.AutoMemory, source, before...) {
				if got[n] != want {
					t.Errorf("%v: the GPU gives %+v, and the CPU %+v", c, got[n], want)
				}
			}
		}
	})
}

func TestFlowKeepsTegrasRules(t *testing.T) {
	tegra.Rerun(t, func(tegra.Board) string { return "^TestFlowIsTheSameEverywhere$/cuda" })
}

func TestFlowStaysWithinItsRowsAndAllocatesNothing(t *testing.T) {
	h, film := newHarness(t, pipeline.CPU), gravelFilm(image.Pt(67, 65), image.Point{}, image.Pt(1, 2))
	w, err := plan(t, Flow{}, trial{in: film[0]}.feed()).Work.Start(&h.env)
	h.must(err)
	in, out := []*frame.Frame{h.place(0, film[0].Format, 1), h.place(1, film[0].Format, 0)}, new(frame.Frame)
	frame.CopyPixels(in[0], film[0].Frame())
	frame.CopyPixels(in[1], film[1].Frame())
	if n := testing.AllocsPerRun(21, func() {
		in[0], in[1] = in[1], in[0]
		in[0].Time = in[1].Time + time.Second
		h.must(w.Process(t.Context(), in[:1], out))
	}); n != 0 {
		t.Errorf("a frame takes %v allocations", n)
	}
	expectShift(t, "the last frame", out.Results.Flow, -1, -2, 0.1)
	h.must(w.Close())
}

func TestFlowRefusesATinyFrame(t *testing.T) {
	_, err := Flow{}.Plan([]pipeline.Feed{trial{in: noise(frame.Gray8, image.Pt(640, 63), 1)}.feed()}, nil)
	if !strings.Contains(fmt.Sprint(err), "640x63") || !strings.Contains(fmt.Sprint(err), "needs 64x64") {
		t.Errorf("got %v", err)
	}
}
