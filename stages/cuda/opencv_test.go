package cuda

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"image"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/calib"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

//go:embed testdata/opencv.py
var openCVScript string

// rival is a trial with the OpenCV expression that should give the same bytes.
type rival struct {
	trial
	call      string
	tolerance float64
}

func againstOpenCV(t *testing.T, rivals []rival) {
	const python = "/usr/bin/python3" // the one that the system's OpenCV is for
	if err := exec.CommandContext(t.Context(), python, "-c", "import cv2").Run(); err != nil {
		testkit.Skip(t, "tool", "python3-opencv: "+err.Error())
	}
	h := newHarness(t, pipeline.CPU)
	var requests []map[string]any
	for _, r := range rivals {
		var planes []map[string]any
		for i, data := range r.in.Planes {
			_, rows := r.in.Format.Plane(i)
			across := r.in.Format.Size.X
			if i > 0 && r.in.Format.Pixel != frame.I444 {
				across = (across + 1) / 2
			}
			planes = append(planes, map[string]any{"Bytes": data, "Shape": []int{rows, across, -1}, "Wide": numberBytes(r.in.Format) == 2})
		}
		requests = append(requests, map[string]any{"Planes": planes, "Call": r.call})
	}
	path := filepath.Join(t.TempDir(), "requests.json")
	h.must(os.WriteFile(path, []byte(literal(t, requests)), 0o600))
	var results [][]byte
	h.must(json.Unmarshal(testkit.Tool(t, python, "-c", openCVScript, path), &results))
	for i, r := range rivals {
		got := h.run(r.trial, 0)
		compare(t, fmt.Sprint(r.call, " of ", r.in.Format), got, numbers(rig.Picture{Format: got.Format, Planes: results[i : i+1]}), r.tolerance)
	}
}

func literal(t *testing.T, v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// waves is a smooth picture in the colour that OpenCV assumes, with no luma below black.
func waves(p frame.Pixel, size image.Point) rig.Picture {
	picture := noise(p, size, 0)
	for plane, data := range picture.Planes {
		rowBytes, _ := picture.Format.Plane(plane)
		step := max(rowBytes/size.X, 1)
		for i := range data {
			x, y, channel := float64(i%rowBytes/step), float64(i/rowBytes), float64(i%step+plane)
			data[i] = byte(60 + 40*math.Sin(x/5+channel)*math.Cos(y/7+2*channel))
		}
	}
	return picture
}

func TestConvertMatchesOpenCV(t *testing.T) {
	var rivals []rival
	for _, c := range []struct {
		from, to frame.Pixel
		code     string
	}{
		{frame.RGB, frame.BGRA, "RGB2BGRA"},
		{frame.BGRA, frame.RGBA, "BGRA2RGBA"},
		{frame.BGR, frame.Gray8, "BGR2GRAY"},
		{frame.Gray8, frame.RGB, "GRAY2RGB"},
		{frame.NV12, frame.RGB, "YUV2RGB_NV12"},
		{frame.NV21, frame.BGR, "YUV2BGR_NV21"},
		{frame.I420, frame.RGBA, "YUV2RGBA_I420"},
		{frame.YUY2, frame.RGB, "YUV2RGB_YUY2"},
		{frame.UYVY, frame.BGRA, "YUV2BGRA_UYVY"},
	} {
		in := noise(c.from, image.Pt(64, 36), 0)
		for _, plane := range in.Planes {
			for i := range plane {
				plane[i] = max(plane[i], 16) // OpenCV raises darker luma to black first
			}
		}
		rivals = append(rivals, rival{trial{op: Convert{c.to}, in: in}, "cv2.cvtColor(picture, cv2.COLOR_" + c.code + ")", 1})
	}
	// OpenCV takes chroma from one pixel of four, so it agrees only where they are alike.
	blocks := newHarness(t, pipeline.CPU).run(trial{op: Resize{Size: image.Pt(64, 36), Filter: Nearest}, in: noise(frame.RGB, image.Pt(32, 18), 0)}, 0)
	againstOpenCV(t, append(rivals, rival{trial{op: Convert{frame.I420}, in: blocks}, "cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)", 1}))
}

func TestResizeMatchesOpenCV(t *testing.T) {
	var rivals []rival
	for filter, name := range []string{Bilinear: "LINEAR", Nearest: "NEAREST_EXACT", Area: "AREA", Bicubic: "CUBIC"} {
		for _, size := range []image.Point{{48, 32}, {32, 16}, {64, 32}, {192, 128}, {128, 256}, {41, 29}, {131, 77}} {
			c := trial{op: Resize{Size: size, Filter: Filter(filter)}, in: noise(frame.RGB, image.Pt(96, 64), 0)}
			if Filter(filter) == Nearest {
				// OpenCV 4.6 settles ties downwards. From odd sizes to even ones there are none.
				size = size.Div(2).Mul(2)
				c = trial{op: Resize{Size: size, Filter: Nearest}, in: noise(frame.RGB, image.Pt(99, 65), 0)}
			}
			rivals = append(rivals, rival{c, fmt.Sprintf("cv2.resize(picture, %v, interpolation=cv2.INTER_%s)", size, name), 1})
		}
	}
	blob := trial{op: Tensor{Order: OrderBGR, Mean: []float64{0.2, 0.4, 0.6}}, in: noise(frame.RGB, image.Pt(33, 20), 0)}
	half := trial{op: Tensor{DType: frame.Float16, Layout: frame.NHWC, Scale: 0x1.8p-21}, in: blob.in}
	againstOpenCV(t, append(rivals,
		rival{blob, "cv2.dnn.blobFromImage(picture, 1/255, mean=(51, 102, 153), swapRB=True)", 1e-6},
		rival{half, "(picture * 1.5 * 2**-21).astype(np.float16)", 0}))
}

func undistortRival(t *testing.T, c *frame.Camera) rival {
	ideal := c
	if c.Rectified != nil {
		ideal = c.Rectified
	}
	call := fmt.Sprintf("undistort(picture, *%s)", literal(t, []any{c.Lens / frame.Fisheye, c.K, c.D, ideal.R, ideal.K}))
	// OpenCV rounds positions to 1/32 of a pixel, which shows at the black border.
	return rival{trial{op: Undistort{}, in: waves(frame.RGB, c.Size), camera: c}, call, 2}
}

func TestUndistortMatchesOpenCV(t *testing.T) {
	var rivals []rival
	for _, model := range lenses {
		rivals = append(rivals, undistortRival(t, lens(model, image.Pt(161, 120), 0.1)))
	}
	againstOpenCV(t, rivals)
}

func TestPublishedCalibrationsMatchOpenCV(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testkit.Shared(t, "calib"), "*"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no calibrations: %v", err)
	}
	var rivals []rival
	for _, path := range files {
		c, err := calib.Load(path, "")
		if err == nil {
			c, _, err = calib.Fit(c, c.Size.Div(4))
		}
		if err != nil {
			t.Fatal(err)
		}
		r := undistortRival(t, c)
		r.op, r.camera = Undistort{Calibration: path}, nil
		rivals = append(rivals, r)
	}
	againstOpenCV(t, rivals)
}
