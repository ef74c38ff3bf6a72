package cuda

import (
	"errors"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

func feed(p frame.Pixel, w, h int) pipeline.Feed {
	return trial{in: noise(p, image.Pt(w, h), 0)}.feed()
}

func after(t *testing.T, in pipeline.Feed, ops ...pipeline.Operator) pipeline.Feed {
	t.Helper()
	for _, op := range ops {
		c := plan(t, op, in)
		in.Format, in.View = c.Format, c.View
	}
	return in
}

func vgaCalibration(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "vga.yaml")
	text := "width: 640\nheight: 480\nK: [400, 0, 319.5, 0, 400, 239.5, 0, 0, 1]\nD: [-0.28, 0, 0, 0, 0]\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOutputFormats(t *testing.T) {
	size := image.Pt(8, 6)
	for _, c := range []struct {
		in   pipeline.Feed
		op   pipeline.Operator
		want string
	}{
		{feed(frame.NV12, 16, 16), Resize{Size: size}, "nv12 8x6 bt601 limited"},
		{feed(frame.Gray16, 16, 16), Resize{Size: size}, "gray16 8x6"},
		{feed(frame.YUY2, 16, 16), Resize{Size: size}, "rgba 8x6"},
		{feed(frame.RGB, 2, 576), Convert{frame.I420}, "i420 2x576 bt601 limited"},
		{feed(frame.RGB, 2, 720), Convert{frame.NV12}, "nv12 2x720 bt709 limited"},
		{feed(frame.UYVY, 2, 720), Convert{frame.NV12}, "nv12 2x720 bt601 limited"},
		{feed(frame.NV12, 16, 16), Tensor{}, "tensor 16x16x3 nchw float32"},
	} {
		if got := after(t, c.in, c.op).Format.String(); got != c.want {
			t.Errorf("%+v of %s gives %s, want %s", c.op, c.in.Format, got, c.want)
		}
	}
}

func TestMistakesBlameTheirKey(t *testing.T) {
	picture := feed(frame.RGB, 1280, 720)
	for _, c := range []struct {
		in        pipeline.Feed
		op        pipeline.Operator
		key, want string
	}{
		{picture, Convert{frame.YUY2}, "format", "cannot be written"},
		{after(t, picture, Tensor{}), Resize{Size: image.Pt(2, 2)}, "from", "not a picture"},
		{after(t, picture, Tensor{}), Blur{}, "from", "not a picture"},
		{after(t, picture, Tensor{}), Sobel{}, "from", "not a picture"},
		{after(t, picture, Tensor{}), Morphology{}, "from", "not a picture"},
		{picture, Tensor{Mean: []float64{1, 2}}, "mean", "has 2 numbers"},
		{picture, Tensor{Order: OrderGray, Std: []float64{1, 2, 3}}, "std", "has 3 numbers"},
		{picture, Tensor{Std: []float64{0}}, "std", "larger than 0"},
		{picture, Undistort{}, "calibration", "on the source cam"},
		{picture, Undistort{CalibrationCamera: "cam1"}, "calibration_camera", "needs calibration"},
		{picture, Undistort{Calibration: "absent.yaml"}, "calibration", "absent.yaml"},
		{picture, Undistort{Calibration: vgaCalibration(t)}, "calibration", "vga.yaml: the calibration is for 640x480, but the frames are 1280x720"},
	} {
		_, err := c.op.Plan([]pipeline.Feed{c.in}, &pipeline.Machine{})
		if v, ok := c.op.(interface{ Validate() error }); ok {
			err = errors.Join(v.Validate(), err)
		}
		if blamed, ok := errors.AsType[*pipeline.KeyError](err); !ok || blamed.Key != c.key || !strings.Contains(blamed.Error(), c.want) {
			t.Errorf("%T%+v: got %v, want %q at %s", c.op, c.op, err, c.want, c.key)
		}
	}
}

func TestCalibrationFollowsTheFrames(t *testing.T) {
	vga := feed(frame.RGB, 640, 480)
	for _, c := range []struct {
		in   pipeline.Feed
		k    frame.Matrix
		note string
	}{
		{feed(frame.RGB, 320, 240), frame.Matrix{{200, 0, 159.5}, {0, 200, 119.5}, {0, 0, 1}}, "scaled from 640x480 to 320x240"},
		{after(t, vga, Resize{Size: image.Pt(320, 320), Fit: Letterbox}), frame.Matrix{{200, 0, 159.5}, {0, 200, 159.5}, {0, 0, 1}}, "carried"},
		{after(t, vga, Resize{Size: image.Pt(240, 240), Fit: CropToFit}), frame.Matrix{{200, 0, 119.5}, {0, 200, 119.5}, {0, 0, 1}}, "carried"},
	} {
		got := plan(t, Undistort{Calibration: vgaCalibration(t)}, c.in)
		noted := slices.ContainsFunc(got.Notes, func(note string) bool { return strings.Contains(note, c.note) })
		if camera := got.View.Camera; camera.K != c.k || camera.Lens != frame.Pinhole || !noted {
			t.Errorf("%s: camera %+v and notes %q, want %v and %q", c.in.Format, camera, got.Notes, c.k, c.note)
		}
	}
}

func randomChain(r *rand.Rand) (ops []pipeline.Operator) {
	for range 1 + r.IntN(4) {
		if r.IntN(3) == 0 {
			ops = append(ops, Undistort{})
		} else {
			ops = append(ops, Resize{Size: image.Pt(40+r.IntN(80), 40+r.IntN(80)), Fit: Fit(r.IntN(3))})
		}
	}
	return ops
}

// A point in space must be seen by the last camera at a pixel that maps back to where the
// source saw it.
func TestCameraAndStepsAgree(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(2, seed))
		in := feed(frame.Gray8, 96, 64)
		raw := lens(lenses[r.IntN(3)], in.Format.Size, r.Float64()/5)
		in.View.Camera = raw
		ops := randomChain(r)
		out := after(t, in, ops...)
		ray := [3]float64{r.Float64() - 0.5, r.Float64() - 0.5, 1}
		x, y := out.View.ToSource(out.View.Camera.Project(out.View.Camera.R.Apply(ray)))
		wantX, wantY := raw.Project(ray)
		if math.Hypot(x-wantX, y-wantY) > 1e-9 || out.View.Camera.Size != out.Format.Size || out.View.SourceSize != in.Format.Size {
			t.Fatalf("seed %d, %+v: (%g, %g), want (%g, %g); view %+v", seed, ops, x, y, wantX, wantY, out.View)
		}
	}
}

// The source's red and green are its coordinates, so each output pixel says where it came from.
func TestToSourceMatchesThePixels(t *testing.T) {
	h := newHarness(t, pipeline.CPU)
	source := rig.NewPicture(frame.Format{Pixel: frame.RGB, Size: image.Pt(60, 50)})
	for i := range 60 * 50 {
		copy(source.Planes[0][3*i:], []byte{byte(i % 60 * 4), byte(i / 60 * 4), 255})
	}
	checked := 0
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(3, seed))
		in := trial{in: source, camera: lens(frame.Fisheye, source.Format.Size, 0.1)}.feed()
		ops := randomChain(r)
		apart, _, _ := chain(t, in, ops...)
		got := source
		for _, work := range apart {
			got = h.work("a chain", work, got, 0)
		}
		x, y := got.Format.Size.X/2+r.IntN(11)-5, got.Format.Size.Y/2+r.IntN(11)-5
		pixel := got.Frame().Row(0, y)[3*x:][:3]
		if pixel[2] != 255 {
			continue // black has been blended in
		}
		checked++
		if u, v := after(t, in, ops...).View.ToSource(float64(x), float64(y)); math.Hypot(u-float64(pixel[0])/4, v-float64(pixel[1])/4) > 0.35 {
			t.Errorf("seed %d, %+v: (%d, %d) maps to (%g, %g), but shows %v / 4", seed, ops, x, y, u, v, pixel[:2])
		}
	}
	if checked < 50 {
		t.Errorf("only %d chains showed the picture", checked)
	}
}
