package cuda

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tegra"
	"github.com/eglpipe/eglpipe/pipeline"
)

func motorcycle(t testing.TB) (both []rig.Picture) {
	for _, side := range []string{"left", "right"} {
		photo := testkit.ReadPNG(t, testkit.Shared(t, "stereo/motorcycle_"+side+".png"))
		both = append(both, rig.Picture{Format: frame.Format{Pixel: frame.RGBA, Size: photo.Rect.Size()}, Planes: [][]byte{photo.Pix}})
	}
	return both
}

func TestStereoMatchesMiddleburysMotorcycle(t *testing.T) {
	both := motorcycle(t)
	size := both[0].Format.Size
	file, err := os.ReadFile(testkit.Shared(t, "stereo/motorcycle_disp.pfm"))
	if err != nil {
		t.Fatal(err)
	}
	truth := file[len(file)-4*size.X*size.Y:] // from the bottom row up
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		var known, near, wrong, margin, marginNear float64
		for i, d := range numbers(ranging{backend: b, pictures: both, stages: rowOf(Stereo{})}.run(t).Picture) {
			x, y := i%size.X, i/size.X
			want := float64(math.Float32frombits(binary.LittleEndian.Uint32(truth[4*((size.Y-1-y)*size.X+x):])))
			if math.IsInf(want, 0) {
				continue
			}
			good, inMargin := oneIf(math.Abs(d-want) <= 2), oneIf(x < 128 && float64(x) > want)
			known, near, wrong, margin, marginNear = known+1, near+good, wrong+oneIf(math.Abs(d-want) > 2), margin+inMargin, marginNear+good*inMargin
		}
		if t.Logf("%.4f within 2 pixels, %.4f in the left margin, and %.4f wrong", near/known, marginNear/margin, wrong/known); near/known <= 0.82 || marginNear/margin < 0.75 || wrong/known > 0.05 {
			t.Fail()
		}
	})
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func shiftedPair(size image.Point, disparity float64) (both [2]rig.Picture) {
	for i := range both {
		both[i] = grayPicture(size, func(x, y float64) float64 { return mottle((x+disparity*float64(i))/3.3, y/2.7) })
	}
	return both
}

func TestStereoFindsFractionsOfAPixelUpToTheLeftEdge(t *testing.T) {
	size := image.Pt(300, 24)
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for count, want := range map[int]float64{16: 5.25, 64: 61.5, 80: 70.75, 128: 0, 256: 201.4} {
			both := shiftedPair(size, want)
			var seen, found, off, unseen, invented float64
			for i, d := range numbers(ranging{backend: b, pictures: both[:], stages: rowOf(Stereo{Disparities: count})}.run(t).Picture) {
				if x := float64(i % size.X); x < want-2 {
					unseen, invented = unseen+1, invented+oneIf(!math.IsNaN(d))
				} else if x > want+4 {
					if seen++; !math.IsNaN(d) {
						found, off = found+1, off+math.Abs(d-want)
					}
				}
			}
			if found < 0.97*seen || off > 0.15*found || invented > 0.02*unseen {
				t.Errorf("a shift of %g: %.3f is found, off by %.3f, and %g of %g pixels without a partner", want, found/seen, off/found, invented, unseen)
			}
		}
	})
}

func TestStereoFindsAPoleFourPixelsWide(t *testing.T) {
	size := image.Pt(120, 100)
	both := shiftedPair(size, 8)
	for i, p := range both {
		for y := range size.Y {
			for x := range 4 {
				p.Planes[0][y*size.X+70+x-20*i] = byte(20 * mottle(float64(x)/3, float64(y)/3))
			}
		}
	}
	found := 0.0
	for _, d := range numbers(ranging{pictures: both[:], stages: rowOf(Stereo{Disparities: 64})}.run(t).Picture) {
		found += oneIf(math.Abs(d-20) < 1)
	}
	if found < 100 {
		t.Errorf("%g pixels have the pole's disparity", found)
	}
}

func TestStereoKnowsNothingOfWhatHasNoTexture(t *testing.T) {
	size, random := image.Pt(160, 80), rand.New(rand.NewPCG(1, 2))
	for name, at := range map[string]func(x, y float64) float64{
		"a blank":        func(_, _ float64) float64 { return 0.5 },
		"level stripes":  func(_, y float64) float64 { return mottle(0, y/3) },
		"a ramp":         func(x, _ float64) float64 { return x / 215 },
		"sensor's noise": func(_, _ float64) float64 { return 0.5 + 0.01*random.NormFloat64() },
	} {
		known := 0
		for _, d := range numbers(ranging{pictures: []rig.Picture{grayPicture(size, at), grayPicture(size, at)}, stages: rowOf(Stereo{Disparities: 64})}.run(t).Picture) {
			known += int(oneIf(!math.IsNaN(d)))
		}
		if known > size.X*size.Y/500 {
			t.Errorf("%s gave %d disparities", name, known)
		}
	}
}

func TestStereoIsTheSameOnEveryBackendLayoutAndDepth(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for i, size := range []image.Point{{1, 1}, {2, 3}, {17, 5}, {131, 37}, {530, 19}} {
			both, s := shiftedPair(size, 6.3), Stereo{Disparities: []int{64, 256, 8, 100, 130}[i]}
			for at := 0; at < len(both[0].Planes[0]); at += 7 {
				both[0].Planes[0][at] = byte(at * at)
			}
			want := ranging{backend: pipeline.CPU, pictures: both[:], stages: rowOf(s)}.run(t)
			deep := rig.NewPicture(frame.Format{Pixel: frame.Gray16, Size: size})
			for at, v := range both[1].Planes[0] {
				binary.LittleEndian.PutUint16(deep.Planes[0][2*at:], 9*uint16(v)+1000)
			}
			apart := ranging{backend: b, memory: rig.Memories[i], pictures: []rig.Picture{both[0], deep}, stages: rowOf(s)}.run(t)
			s.Layout = StereoSideBySide
			joined := ranging{backend: b, memory: rig.Memories[(i+2)%5], pictures: []rig.Picture{beside(both)}, stages: rowOf(s)}.run(t)
			if !bytes.Equal(apart.Planes[0], want.Planes[0]) || !bytes.Equal(joined.Planes[0], want.Planes[0]) {
				t.Errorf("%v with %d disparities differs", size, s.Disparities)
			}
		}
	})
}

func TestStereoOfAPhotoIsTheSameOnTheGPU(t *testing.T) {
	rig.NeedGPU(t)
	both := motorcycle(t)
	for i, p := range both {
		both[i] = ranging{backend: pipeline.CPU, pictures: []rig.Picture{p}, stages: rowOf(Convert{frame.Gray8})}.run(t).Picture
	}
	for _, count := range []int{64, 128, 200} {
		r := ranging{backend: pipeline.CPU, pictures: both, stages: rowOf(Stereo{Disparities: count}, Depth{FocalLength: 995, Baseline: 0.193}, Obstacles{})}
		want := r.run(t)
		r.backend = pipeline.CUDA
		if got := r.run(t); !bytes.Equal(got.Planes[0], want.Planes[0]) || fmt.Sprint(got.obstacles) != fmt.Sprint(want.obstacles) {
			t.Errorf("%d disparities give other depths, or %v for %v", count, got.obstacles, want.obstacles)
		}
	}
}

// Each pixel is followed back through the view to the left camera, and from there into the scene.
func TestStereoRectifiesCrookedCameras(t *testing.T) {
	scene, plain, fisheye := yard{wall: 4, pole: [3]float64{2, 0.4, 0.15}}, newCrookedPair(frame.PlumbBob), newCrookedPair(frame.Fisheye)
	photos, mount := plain.photos(scene, frame.Identity())
	round, _ := fisheye.photos(scene, frame.Identity())
	whole := []rig.Picture{beside(photos)}
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for name, c := range map[string]struct {
			crookedPair
			pictures []rig.Picture
			stages   []pipeline.Stage
		}{
			"ros":     {plain, photos[:], rowOf(Stereo{Disparities: 48, Calibration: plain.ros(t)})},
			"kalibr":  {plain, photos[:], rowOf(Stereo{Disparities: 48, Calibration: plain.kalibr(t)})},
			"fisheye": {fisheye, round[:], rowOf(Stereo{Disparities: 48, Calibration: fisheye.kalibr(t)})},
			"resized": {plain, whole, rowOf(Resize{Size: image.Pt(384, 120)}, Stereo{Disparities: 48, Layout: StereoSideBySide, Calibration: plain.kalibr(t)})},
		} {
			got := ranging{backend: b, pictures: c.pictures, stages: append(c.stages, Depth{})}.run(t)
			size, depths := got.Format.Size, numbers(got.Picture)
			var errors []float64
			for i, z := range depths {
				x, y := float64(i%size.X), float64(i/size.X)
				if math.IsNaN(z) || i%3 != 0 {
					continue
				}
				ray, _ := c.cameras[0].Ray(got.view.ToSource(x, y))
				own, _ := got.view.Camera.Ray(x, y)
				if math.Hypot(ray[0]-own[0], ray[1]-own[1]) > 1e-5 {
					t.Fatalf("%s: the view's camera looks along %v, and its steps along %v", name, own, ray)
				}
				errors = append(errors, math.Abs(z/got.view.Camera.R.Apply(ray)[2]/scene.hit([3]float64{}, mount.Rotation.Apply(ray))-1))
			}
			slices.Sort(errors)
			if n := len(errors); n < len(depths)/5 || errors[n/2] > 0.01 || errors[n*9/10] > 0.04 {
				t.Errorf("%s: %d of %d depths are known, with errors of %.4f and %.4f", name, 3*n, len(depths), errors[n/2], errors[n*9/10])
			} else {
				t.Logf("%s: median error %.4f", name, errors[n/2])
			}
		}
	})
}

func TestDepthFollowsItsKeys(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	disparities := []float64{40, 10, 0, -10, -10.5, -12, nan, inf}
	in := floatPicture(image.Pt(len(disparities), 1), func(x, _ int) float64 { return disparities[x] })
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		got := ranging{backend: b, pictures: []rig.Picture{in}, stages: rowOf(Depth{FocalLength: 500, Baseline: 0.2, Offset: new(10.0), PrincipalPoint: &[2]float64{3, 4}})}.run(t)
		if want := []float64{2, 5, 10, inf, inf, nan, nan, nan}; fmt.Sprint(numbers(got.Picture)) != fmt.Sprint(want) {
			t.Errorf("got %v, want %v", numbers(got.Picture), want)
		}
		if k := got.view.Camera.K; k != (frame.Matrix{{500, 0, 3}, {0, 500, 4}, {0, 0, 1}}) {
			t.Errorf("the camera is %v", k)
		}
	})
}

func TestColormapPaintsFloats(t *testing.T) {
	values := []float64{-1, 0.5, 4.1, math.Inf(1), math.Inf(-1), math.NaN()}
	in := floatPicture(image.Pt(70, 9), func(x, _ int) float64 { return values[x%len(values)] })
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for _, c := range []struct {
			Colormap
			reds []byte
		}{
			{Colormap{Map: Grays}, []byte{0, 75, 255, 255, 0, 0}},
			{Colormap{Map: Grays, Min: new(0.25), Max: new(1.25), Unknown: []int{9, 0, 0}}, []byte{0, 64, 255, 255, 0, 9}},
			{Colormap{Map: Grays, Max: new(1.0), Invert: true}, []byte{255, 64, 0, 0, 255, 0}},
			{Colormap{Map: Grays, Min: new(50.0)}, []byte{0, 0, 0, 255, 0, 0}},
		} {
			got := ranging{backend: b, pictures: []rig.Picture{in}, stages: rowOf(c.Colormap)}.run(t).Planes[0]
			for i := range len(got) / 4 {
				if at := i % 70 % len(values); got[4*i] != c.reds[at] || got[4*i+3] != 255 {
					t.Fatalf("%+v paints %g as %v, want a red of %d", c.Colormap, values[at], got[4*i:][:4], c.reds[at])
				}
			}
		}
	})
}

func TestStereoAndItsReadersRefuse(t *testing.T) {
	gray := func(w, h int) rig.Picture { return noise(frame.Gray8, image.Pt(w, h), 0) }
	cameras := newCrookedPair(frame.PlumbBob)
	pair, wide, ros := []rig.Picture{gray(64, 40), gray(64, 40)}, []rig.Picture{gray(128, 40)}, cameras.ros(t)
	metres, joined := Depth{FocalLength: 100, Baseline: 0.1}, Stereo{Layout: StereoSideBySide, Calibration: ros}
	for want, r := range map[string]ranging{
		"from left, is 64x40, but the right, from right, is 48x40": {pictures: []rig.Picture{gray(64, 40), gray(48, 40)}, stages: rowOf(Stereo{})},
		"is for 256x160, but the frames are 64x64":                 {pictures: []rig.Picture{gray(128, 64)}, stages: rowOf(joined)},

		"there is one input":       {pictures: wide, stages: rowOf(Stereo{})},
		"takes one input":          {pictures: pair, stages: rowOf(Stereo{Layout: StereoSideBySide})},
		"no two equal halves":      {pictures: []rig.Picture{gray(65, 40)}, stages: rowOf(joined)},
		"cropped or turned":        {pictures: wide, stages: rowOf(Rotate{Degrees: 180}, joined)},
		"undistorted already":      {pictures: pair[:1], stages: rowOf(Undistort{Calibration: ros[0]}, joined)},
		"and the limit is 3072":    {pictures: wide, stages: rowOf(Resize{Size: image.Pt(16000, 2000)}, Stereo{Layout: StereoSideBySide})},
		"give the left one first":  {pictures: pair, stages: rowOf(Stereo{Calibration: []string{ros[1], ros[0]}})},
		"both cameras in one":      {pictures: pair, stages: rowOf(Stereo{Calibration: []string{ros[0], ros[0]}})},
		"holds one camera":         {pictures: pair, stages: rowOf(Stereo{Calibration: ros[:1]})},
		"to [cam0, cam1], and":     {pictures: pair, stages: rowOf(Stereo{Calibration: cameras.kalibr(t), CalibrationCamera: []string{"cam1", "cam0"}})},
		"names two cameras":        {pictures: pair, stages: rowOf(Stereo{Calibration: ros, CalibrationCamera: []string{"cam0"}})},
		"not disparities":          {pictures: wide, stages: rowOf(metres)},
		"focal length is unknown":  {pictures: pair, stages: rowOf(Stereo{}, Depth{Baseline: 1})},
		"baseline is unknown":      {pictures: pair, stages: rowOf(Stereo{}, Depth{FocalLength: 100})},
		"metres already":           {pictures: pair, stages: rowOf(Stereo{}, metres, metres)},
		"read a depth stage":       {pictures: pair, stages: rowOf(Stereo{Calibration: ros}, Obstacles{})},
		"must be above min_range":  {pictures: pair, stages: rowOf(Stereo{}, metres, Obstacles{MinRange: 30})},
		"the range ends at 3.33 m": {pictures: pair, stages: rowOf(Stereo{}, metres, Obstacles{MinRange: 5})},
	} {
		if got, err := r.try(t); err == nil || !strings.Contains(err.Error(), want) || got.view != nil {
			t.Errorf("got %v, want %q before any frame", err, want)
		}
	}
}

func TestStereoKeepsTegrasRules(t *testing.T) {
	tegra.Rerun(t, func(tegra.Board) string {
		return "^Test(StereoIsTheSameOnEveryBackendLayoutAndDepth|ObstaclesNeverCallTheUnknownClear)$/cuda"
	})
}
