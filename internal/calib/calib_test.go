package calib

import (
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
)

const ros = `image_width: 640
image_height: 480
camera_name: front
camera_matrix:
  rows: 3
  cols: 3
  data: [400, 0, 319.5, 0, 410, 239.5, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.28, 0.07, 1e-3, 0.002, 0]
`

const kalibr = `cam0:
  camera_model: pinhole
  intrinsics: [400, 410, 319.5, 239.5]
  distortion_model: radtan
  distortion_coeffs: [-0.28, 0.07, 0.001, 0.002]
  resolution: [640, 480]
`

var front = frame.Camera{
	Size: image.Pt(640, 480), K: frame.Matrix{{400, 0, 319.5}, {0, 410, 239.5}, {0, 0, 1}},
	Lens: frame.PlumbBob, D: [8]float64{-0.28, 0.07, 0.001, 0.002}, R: frame.Identity(),
}

func write(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "front.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func edit(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func TestPublishedCalibrationsLoad(t *testing.T) {
	for _, want := range []struct {
		file, camera   string
		width          int
		lens           frame.Lens
		fx, cy, k1     float64
		rectFx, rect01 float64
	}{
		{"kalibr_euroc_radtan.yaml", "", 752, frame.PlumbBob, 458.654, 248.375, -0.28340811, 0, 0},
		{"kalibr_euroc_radtan.yaml", "cam1", 752, frame.PlumbBob, 457.587, 255.238, -0.28368365, 0, 0},
		{"kalibr_tumvi_equidistant.yaml", "cam0", 512, frame.Fisheye, 190.978477, 256.897443, 0.003482, 0, 0},
		{"opencv_filestorage_charuco.yml", "", 640, frame.PlumbBob, 452.510722, 277.751559, 0.121369, 0, 0},
		{"ros_equidistant_5coef_isaac.json", "", 1280, frame.Fisheye, 434.943999, 441.878037, 0.039843, 434.943999, 0},
		{"ros_equidistant_rovio.yaml", "", 752, frame.Fisheye, 470.349238, 243.738990, -0.002822, 431.812114, 0.001217},
		{"ros_plumb_bob_euroc_no_RP.yaml", "", 752, frame.PlumbBob, 458.654, 248.375, -0.28340811, 0, 0},
		{"ros_plumb_bob_usb_cam.yaml", "", 640, frame.PlumbBob, 438.783367, 243.738352, -0.361976, 393.6538, 0.002789},
		{"ros_rational_polynomial_isaac.json", "", 1920, frame.Rational, 959.555237, 592.403748, 24.1845, 550.102783, -0.000615},
	} {
		c, err := Load(testkit.Shared(t, "calib/"+want.file), want.camera)
		if err != nil {
			t.Error(err)
			continue
		}
		var rectified frame.Camera
		if c.Rectified != nil {
			rectified = *c.Rectified
		}
		off := math.Abs(c.K[0][0]-want.fx) + math.Abs(c.K[1][2]-want.cy) + math.Abs(c.D[0]-want.k1) +
			math.Abs(rectified.K[0][0]-want.rectFx) + math.Abs(rectified.R[0][1]-want.rect01)
		if c.Size.X != want.width || c.Lens != want.lens || off > 1e-5 {
			t.Errorf("got %+v, rectified %+v, want %+v", c, rectified, want)
		}
	}
}

func TestSpellingsGiveOneCamera(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(ros)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"ROS":          ros,
		"Kalibr":       kalibr,
		"BOM and CRLF": "\ufeff" + edit(ros, "\n", " # note\r\n"),
		"CR":           edit("%YAML:1.0\n"+ros, "\n", "\r"),
		"UTF-16":       utf16,
		"radtan":       edit(ros, "plumb_bob", "RadTan"),
		"OpenCV":       "%YAML:1.0\n---\n" + edit(ros, "matrix:", "matrix: !!opencv-matrix", "distortion_model: plumb_bob\n", "", "400", "4.e+02"),
		"an alias":     "x: &size [640, 480]\n" + edit(kalibr, "[640, 480]", "*size"),
		"a topic echo": ros + "---\n" + edit(ros, "400", "1") + "---\n",
		"JSON rows": "{\n\t\"width\": 640, \"height\": 480,\n\t\"k\": [[400, 0, 319.5], [0, 410, 239.5], [0, 0, 1]],\n" +
			"\t\"dist_coeffs\": [[-0.28, 0.07, 0.001, 0.002, 0]]\n}",
		"XML": `<?xml version="1.0"?><opencv_storage><image_width>640</image_width><image_height>480</image_height>
			<cameraMatrix type_id="opencv-matrix"><rows>3</rows><cols>3</cols><data>400. 0. 319.5
			0. 410. 239.5 0. 0. 1.</data></cameraMatrix>
			<distCoeffs><data>-0.28 0.07 1.e-03 2.e-03 0.</data></distCoeffs></opencv_storage>`,
	} {
		if c, err := Load(write(t, text), ""); err != nil || !reflect.DeepEqual(*c, front) {
			t.Errorf("%s: got %+v, %v", name, c, err)
		}
	}
}

func TestFisheyeHasSeveralNames(t *testing.T) {
	for _, model := range []string{"distortion_model: fisheye", "distortion_model: equidistant", "fisheye_model: 1"} {
		c, err := Load(write(t, edit(kalibr, "distortion_model: radtan", model)), "")
		if err != nil || c.Lens != frame.Fisheye {
			t.Errorf("%s: got %+v, %v", model, c, err)
		}
	}
}

func TestBadFilesAreRefusedWithFileAndField(t *testing.T) {
	bomb := "a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s1]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, c := range []struct{ text, camera, want string }{
		{edit(ros, "plumb_bob", "fov"), "", `:8: distortion_model: "fov" is unknown`},
		{edit(ros, "400", "0", "410", "0"), "", ":5: camera_matrix: the focal lengths are 0 and 0"},
		{edit(ros, "400", ".nan"), "", `:7: camera_matrix: ".nan" is not a usable number`},
		{edit(ros, "319.5, 0, 410, 239.5, 0, 0", "0, 0, 410, 0, 319.5, 239.5"), "", "transposed"},
		{edit(ros, "-0.28", "-0,28"), "", "distortion_coefficients: has 6 numbers, but rows and cols say 1x5"},
		{edit(ros, "plumb_bob", "rational_polynomial"), "", "has 5 numbers, but rational_polynomial needs 8"},
		{edit(ros, "plumb_bob", "fisheye", "0.002, 0]", "0.002, 0.1]"), "", "equidistant uses only 4"},
		{edit(ros, "640", "100000"), "", `:1: image_width: "100000" is not a whole number from 1 to 16384`},
		{edit(ros, "image_height: 480\n", ""), "", "add image_width and image_height"},
		{ros[:strings.Index(ros, "410")], "", ":7: camera_matrix: "},
		{ros[:strings.Index(ros, "distortion_model")], "", "has no distortion_coefficients"},
		{ros + "R: [0, 0, 0, 0, 0, 0, 0, 0, 0]", "", ":13: R: is not a rotation"},
		{ros + "P: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]", "", ":13: P: the focal lengths"},
		{ros + "image_width: 320", "", "already defined"},
		{ros, "cam1", "holds one camera"},
		{kalibr, "cam2", `has no camera "cam2"; set calibration_camera to one of cam0`},
		{edit(kalibr, "pinhole", "omni"), "", `:2: camera_model: "omni" is not supported`},
		{edit(kalibr, "  distortion_model: radtan\n", ""), "", "add distortion_model"},
		{"", "", "has no camera_matrix"},
		{"<opencv_storage><K>1", "", "cut off"},
		{"camera_matrix:\n\trows: 3\n", "", ":2: has a tab"},
		{"image_width: 640\nimage_height:\u00a0480\nD: []\n", "", ":2: has a no-break"},
		{"{\n\t\"K\": [1, 2", "", "cut off"},
		{bomb + "K: *a29", "", "K: "},
		{"K: " + strings.Repeat("[", 5000), "", "nested more than 32"},
		{strings.Repeat("- ", 5000), "", "nested more than 32"},
		{strings.Repeat("<a>", 5000), "", "nested more than 32"},
		{strings.Repeat("a: 1\n", 5000), "", "more than 4096 keys"},
		{strings.Repeat("k", 200) + ": 1", "", "key longer than 128"},
		{"K: [" + strings.Repeat("1,", 60_000), "", "too many values"},
		{strings.Repeat("#", 2<<20), "", "larger than 1 MiB"},
	} {
		path := write(t, c.text)
		if _, err := Load(path, c.camera); err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want the path and %q", err, c.want)
		}
	}
	for path, want := range map[string]string{t.TempDir(): "not a regular file", filepath.Join(t.TempDir(), "absent"): "no such file"} {
		if _, err := Load(path, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCutOffFileIsRefusedOrWhole(t *testing.T) {
	for _, text := range []string{ros, kalibr} {
		for n := range len(text) {
			if c, err := Load(write(t, text[:n]), ""); err == nil && !reflect.DeepEqual(*c, front) {
				t.Errorf("%q loaded as %+v", text[:n], c)
			}
		}
	}
}

func TestFitScalesOnlyTheSameShape(t *testing.T) {
	c := front
	c.Rectified = &frame.Camera{Size: c.Size, K: frame.Matrix{{300, 0, 299.5}, {0, 300, 199.5}, {0, 0, 1}}}
	if same, note, err := Fit(&c, c.Size); same != &c || note != "" || err != nil {
		t.Errorf("at its own size: %+v, %q, %v", same, note, err)
	}
	half, note, err := Fit(&c, image.Pt(320, 240))
	if err != nil || note != "calibration scaled from 640x480 to 320x240" || half.D != c.D || half.Size != image.Pt(320, 240) ||
		half.K != (frame.Matrix{{200, 0, 159.5}, {0, 205, 119.5}, {0, 0, 1}}) ||
		half.Rectified.K != (frame.Matrix{{150, 0, 149.5}, {0, 150, 99.5}, {0, 0, 1}}) {
		t.Errorf("at half the size: %+v, %q, %v", half, note, err)
	}
	if _, _, err := Fit(&c, image.Pt(1280, 720)); err == nil || !strings.Contains(err.Error(), "640x480") || !strings.Contains(err.Error(), "1280x720") {
		t.Errorf("at another shape: %v", err)
	}
	c.Size = image.Pt(1920, 1080)
	for size, fits := range map[image.Point]bool{{854, 480}: true, {1366, 768}: true, {1920, 1088}: false, {1920, 1200}: false} {
		if _, _, err := Fit(&c, size); (err == nil) != fits {
			t.Errorf("1080p at %v: %v", size, err)
		}
	}
}

func FuzzParseYAML(f *testing.F) {
	f.Add(ros)
	f.Add(kalibr)
	f.Fuzz(func(t *testing.T, text string) {
		root, err := parseYAML([]byte(text))
		if err == nil {
			root, err = pickCamera(root, "")
		}
		if err != nil {
			return
		}
		if c, err := readCamera(root); err == nil {
			if _, ok := c.K.Inverse(); !ok {
				t.Errorf("accepted the singular %v", c.K)
			}
		}
	})
}
