package capture

import (
	"errors"
	"image"
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/sourcekeys"
	"github.com/eglpipe/eglpipe/pipeline"
)

const calibration = `image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 319.5, 0, 500, 239.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.28, 0, 0, 0, 0]}
`

func TestTheViewCarriesCalibrationAndMount(t *testing.T) {
	path := save(t, filepath.Join(t.TempDir(), "front.yaml"), []byte(calibration))
	common := Common{Calibration: path, Mount: Mount{Position: [3]float64{1, 2, 3}}}
	got := play(t, Test{Size: image.Pt(320, 240), Frames: 1, Common: common})
	view, notes, err := got.info.View(got.shots[0].Format)
	if err != nil {
		t.Fatal(err)
	}
	if want := (frame.Matrix{{250, 0, 159.5}, {0, 250, 119.5}, {0, 0, 1}}); view.Camera.K != want || len(notes) != 1 {
		t.Errorf("got %v with the notes %q, want %v with one", view.Camera.K, notes, want)
	}
	if view.SourceSize != image.Pt(320, 240) || view.Mount.Position != common.Mount.Position {
		t.Errorf("got %+v", view)
	}
	_, _, err = got.info.View(frame.Format{Pixel: frame.RGB, Size: image.Pt(1280, 720)})
	wantError(t, err, path, "640x480", "1280x720")
}

func TestEverySourceValidatesItsCalibration(t *testing.T) {
	common := Common{Calibration: filepath.Join(t.TempDir(), "absent.yaml")}
	for _, s := range []interface{ Validate() error }{
		Camera{Common: common}, Test{Common: common}, GStreamer{Launch: "videotestsrc", Common: common},
		File{Path: save(t, filepath.Join(t.TempDir(), "a.png"), greyPNG(t, tiny, 0)), Common: common},
	} {
		err := s.Validate()
		wantError(t, err, common.Calibration)
		if keyed, ok := errors.AsType[*pipeline.KeyError](err); !ok || keyed.Key != "calibration" {
			t.Errorf("%T does not blame calibration", s)
		}
	}
	wantError(t, Common{CalibrationCamera: "cam1"}.Validate(), "needs calibration")
}

func TestWhereAMountedCameraLooks(t *testing.T) {
	type vector = [3]float64
	forward, right, down := vector{1, 0, 0}, vector{0, 1, 0}, vector{0, 0, 1}
	back := vector{-1, 0, 0}
	for _, c := range []struct {
		mount             Mount
		looks, imageRight vector
	}{
		{Mount{Facing: Forward}, forward, right},
		{Mount{Facing: Down}, down, right},
		{Mount{Rotation: vector{90, 0, 0}}, forward, down},
		{Mount{Rotation: vector{0, -90, 0}}, down, right},
		{Mount{Rotation: vector{0, 0, 90}}, right, back},
		{Mount{Rotation: vector{90, 0, 90}}, right, down},
		{Mount{Facing: Down, Rotation: vector{0, 0, 90}}, down, back},
	} {
		r := sourcekeys.Resolve(c.mount).Rotation
		l, x := c.looks, c.imageRight
		imageDown := vector{l[1]*x[2] - l[2]*x[1], l[2]*x[0] - l[0]*x[2], l[0]*x[1] - l[1]*x[0]}
		for i := range 3 {
			if math.Abs(r[i][0]-x[i])+math.Abs(r[i][1]-imageDown[i])+math.Abs(r[i][2]-l[i]) > 1e-12 {
				t.Errorf("%+v gives %v", c.mount, r)
			}
		}
	}
	if sourcekeys.Resolve(Mount{}) != nil {
		t.Error("a mount that nobody gave is known")
	}
}

func TestAnOffsetMovesALiveCaptureTime(t *testing.T) {
	common := Common{TimeOffset: -time.Hour}
	for _, s := range []pipeline.Source{Test{Size: tiny, Common: common}, GStreamer{Launch: "videotestsrc is-live=true", Common: common}} {
		f, err := start(t, s).Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if age := time.Since(f.Captured); age < time.Hour || age > 2*time.Hour {
			t.Errorf("%T: the frame is %v old", s, age)
		}
		f.Release()
	}
}

func TestTimeRisesWhateverTheStamps(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		var line timeline
		last, lastStamp := time.Duration(-1), time.Duration(-1)
		for i := range 50 {
			stamp := time.Duration(random.IntN(12) - 2)
			if random.IntN(10) == 0 {
				line.restart()
				lastStamp = -1
			}
			at := line.next(stamp, time.Duration(random.IntN(4)-1), float64(random.IntN(2)))
			if at <= last || i == 0 && at != 0 {
				t.Fatalf("frame %d is at %v, after %v", i, at, last)
			}
			if lastStamp >= 0 && stamp > lastStamp && at-last != stamp-lastStamp {
				t.Fatalf("stamps %v apart became %v apart", stamp-lastStamp, at-last)
			}
			last, lastStamp = at, stamp
		}
	}
}
