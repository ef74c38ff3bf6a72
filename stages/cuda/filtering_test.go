package cuda

import (
	"fmt"
	"image"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

var packedPixels = []frame.Pixel{frame.Gray8, frame.Gray16, frame.RGB, frame.BGRA}

// filterInputs calls add with pictures and radii up to limit: each format at the radii with
// kernels of their own, on rows that suit those, and then a seeded mix of sizes and radii.
func filterInputs(pixels []frame.Pixel, limit int, add func(in rig.Picture, radius, n int)) {
	random, n := rand.New(rand.NewPCG(1, uint64(limit))), 0
	try := func(p frame.Pixel, size image.Point, radius int) {
		in := noise(p, size, n)
		for _, plane := range in.Planes {
			// Slow waves under the noise keep a wide window from giving the same everywhere.
			for i := 0; radius > 2 && i < len(plane); i++ {
				rowBytes := len(plane) / size.Y
				plane[i] = plane[i]/4 + byte(max(i%max(rowBytes, 1)/3+2*i/max(rowBytes, 1), 0)%193)
			}
		}
		add(in, min(radius, limit), n)
		n++
	}
	for _, p := range pixels {
		for radius := 1; radius <= 3; radius++ {
			try(p, image.Pt(16, 32+radius), radius)
			try(p, image.Pt(272, 32), radius)
			try(p, image.Pt(48, 37), radius)
		}
		// 3842 is a piece on the CPU and less than a radius more.
		for _, size := range append(slices.Clone(awkward[:4]), image.Pt(131, 70), image.Pt(1030, 9), image.Pt(3842, 2)) {
			try(p, size, 1+random.IntN(2))
			try(p, size, 3+random.IntN(10))
		}
		try(p, image.Pt(3, 2), limit)
		try(p, image.Pt(301, 19), limit)
	}
}

// blurRival calls OpenCV on each plane. call takes the window's side and the sigma.
func blurRival(b Blur, in rig.Picture, call string, tolerance float64) rival {
	luma, chroma := fmt.Sprintf(call, 2*b.Radius+1, b.Sigma), fmt.Sprintf(call, (b.Radius+1)/2*2+1, b.Sigma/2)
	return rival{trial{op: b, in: in}, fmt.Sprintf("[%s for p in planes[:1]] + [%s for p in planes[1:]]", luma, chroma), tolerance}
}

var blurPixels = slices.Concat(packedPixels, []frame.Pixel{frame.NV12, frame.I420})

func TestGaussianBlur(t *testing.T) {
	var rivals []rival
	filterInputs(blurPixels, 63, func(in rig.Picture, radius, n int) {
		b := Blur{Radius: radius, Sigma: []float64{0, 0.7, 0, 2.5, 0.1, 0, 30}[n%7]}
		rivals = append(rivals, blurRival(b, in, "cv2.GaussianBlur(p, (%[1]d, %[1]d), %[2]g)", 0))
	})
	for _, sigma := range []float64{0.1, 0.5, 1, 1.4, 3, 21} {
		in := noise(frame.Gray8, image.Pt(64, 48), 0)
		rivals = append(rivals, rival{trial{op: Blur{Sigma: sigma}, in: in}, fmt.Sprintf("cv2.GaussianBlur(picture, (0, 0), %g)", sigma), 0})
	}
	suite(t, 0, rivals)
}

func TestBoxBlur(t *testing.T) {
	var rivals []rival
	filterInputs(blurPixels, 63, func(in rig.Picture, radius, _ int) {
		b := Blur{Kind: BlurBox, Radius: radius}
		// OpenCV's own division is a level off now and then, so the exact mean is asked for too.
		rivals = append(rivals, blurRival(b, in, "np.rint(cv2.blur(p.astype(float), (%[1]d, %[1]d))).astype(p.dtype)", 0))
		if in.Format.Size.X == 131 {
			rivals = append(rivals, blurRival(b, in, "cv2.blur(p, (%[1]d, %[1]d))", 1))
		}
	})
	suite(t, 0, rivals)
}

func TestBlurKeepsWhiteAtTheLargestRadius(t *testing.T) {
	var rivals []rival
	for _, p := range packedPixels {
		white := noise(p, image.Pt(40, 17), 0)
		for i := range white.Planes[0] {
			white.Planes[0][i] = 255
		}
		for _, b := range []Blur{{Radius: 63}, {Kind: BlurBox, Radius: 63}, {Kind: BlurMedian, Radius: 15}, {Radius: 2}, {Kind: BlurBox, Radius: 2}} {
			rivals = append(rivals, rival{trial{op: b, in: white}, "picture", 0})
		}
	}
	suite(t, 0, rivals)
}

func TestMedianBlur(t *testing.T) {
	var rivals []rival
	filterInputs(blurPixels, 15, func(in rig.Picture, radius, _ int) {
		call := "cv2.merge([cv2.medianBlur(c, %[1]d) for c in cv2.split(p)])"
		if in.Format.Pixel == frame.Gray16 && radius > 2 { // which OpenCV refuses
			call = "np.median(np.lib.stride_tricks.sliding_window_view(np.pad(p[..., 0], %[1]d // 2, 'edge'), (%[1]d, %[1]d)), (2, 3)).astype(p.dtype)"
		}
		rivals = append(rivals, blurRival(Blur{Kind: BlurMedian, Radius: radius}, in, call, 0))
	})
	suite(t, 0, rivals)
}

func TestMorphology(t *testing.T) {
	var rivals []rival
	filterInputs(packedPixels, 63, func(in rig.Picture, radius, n int) {
		m := Morphology{Op: MorphOp(n % 5), Radius: radius, Shape: MorphShape(n % 3)}
		op, shape := []string{"ERODE", "DILATE", "OPEN", "CLOSE", "GRADIENT"}[m.Op], []string{"RECT", "ELLIPSE", "CROSS"}[m.Shape]
		call := fmt.Sprintf("cv2.morphologyEx(picture, cv2.MORPH_%s, cv2.getStructuringElement(cv2.MORPH_%s, (%d,) * 2))", op, shape, 2*radius+1)
		rivals = append(rivals, rival{trial{op: m, in: in}, call, 0})
	})
	suite(t, 0, rivals)
}

func TestSobel(t *testing.T) {
	var plain, scaled []rival
	filterInputs([]frame.Pixel{frame.Gray8, frame.Gray16, frame.NV12, frame.I444}, 1, func(in rig.Picture, _, n int) {
		s := Sobel{Direction: SobelDirection(n % 3), Scale: []float64{1, 0.25, 1, 3}[n%4]}
		alpha := s.Scale
		if in.Format.Pixel == frame.Gray16 {
			alpha /= 257
		} else if in.Format.Color.Range == frame.LimitedRange {
			alpha *= 255.0 / 219
		}
		x, y := "cv2.Sobel(planes[0], cv2.CV_32F, 1, 0)", "cv2.Sobel(planes[0], cv2.CV_32F, 0, 1)"
		size := []string{"cv2.magnitude(" + x + ", " + y + ")", x, y}[s.Direction]
		r := rival{trial{op: s, in: in}, fmt.Sprintf("cv2.convertScaleAbs(%s, alpha=%v)", size, alpha), 0}
		if alpha == 1 {
			plain = append(plain, r)
		} else {
			r.tolerance = 1 // a product can fall on either side of a half
			scaled = append(scaled, r)
		}
	})
	t.Run("plain", func(t *testing.T) { suite(t, 0, plain) })
	t.Run("scaled", func(t *testing.T) { suite(t, 1, scaled) })
}

func TestFiltersConvertWhatTheyCannotTake(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		cpu := newHarness(t, pipeline.CPU)
		for _, c := range []struct {
			op       pipeline.Operator
			from, as frame.Pixel
		}{
			{Blur{}, frame.YUY2, frame.RGBA},
			{Blur{Kind: BlurMedian}, frame.P010, frame.RGBA},
			{Morphology{Op: MorphClose}, frame.NV12, frame.RGBA},
			{Sobel{Scale: 0.125}, frame.BGR, frame.Gray8},
		} {
			given := trial{op: c.op, in: noise(c.from, image.Pt(38, 22), 1)}
			want := cpu.run(trial{op: c.op, in: cpu.run(trial{op: Convert{c.as}, in: given.in}, 0)}, 0)
			compare(t, given.String(), given.through(t, b, frame.Host)[0], numbers(want), 1)
		}
	})
}

func TestFiltersRefuseWrongSettings(t *testing.T) {
	for want, op := range map[string]pipeline.Operator{
		"a box blur has no sigma":         Blur{Kind: BlurBox, Sigma: 2},
		"a median's radius is at most 15": Blur{Kind: BlurMedian, Radius: 16},
		"sigma 22 needs a radius of 66":   Blur{Sigma: 22},
		"64 is out of range":              Blur{Radius: 64},
		"-1 is out of range":              Morphology{Radius: -1},
		"-2 is out of range":              Sobel{Scale: -2},
	} {
		g := &pipeline.Graph{Backend: pipeline.CPU}
		source := g.Add("cam", rig.Source{Pictures: []rig.Picture{noise(frame.Gray8, image.Pt(4, 4), 0)}, Frames: 1})
		g.Add("sink", rig.Collect(new([]rig.Picture)), g.Add("op", op, source))
		if err := g.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: the error is %v, want %q", op, err, want)
		}
	}
}
