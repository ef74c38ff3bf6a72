package capture

import (
	"errors"
	"image"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/eglpipe/eglpipe/internal/v4l2"
	"github.com/eglpipe/eglpipe/pipeline"
)

func mode(fourCC string, width, height int, fps ...int) v4l2.Mode {
	m := v4l2.Mode{FourCC: fourCC, Size: image.Pt(width, height)}
	for _, n := range fps {
		m.Rates = append(m.Rates, v4l2.Rate{Frames: n, Seconds: 1})
	}
	return m
}

// webcam is limited by USB 2, as most are.
var webcam = []v4l2.Mode{
	mode("MJPG", 640, 480, 60, 30), mode("MJPG", 1280, 720, 30), mode("MJPG", 1920, 1080, 30, 15),
	mode("YUYV", 640, 480, 30, 15), mode("YUYV", 1280, 720, 10), mode("YUYV", 1920, 1080, 5),
	mode("H264", 3840, 2160, 30),
}

var ranged = []v4l2.Mode{{
	FourCC: "NV12", Least: image.Pt(32, 32), Size: image.Pt(2592, 1944), Step: image.Pt(2, 2),
	Rates: []v4l2.Rate{{Frames: 90, Seconds: 1}, {Frames: 1, Seconds: 1}}, AnyRate: true,
}}

func TestTheModeThatIsChosen(t *testing.T) {
	vga, hd := image.Pt(640, 480), image.Pt(1920, 1080)
	ntsc := v4l2.Mode{FourCC: "UYVY", Size: vga, Rates: []v4l2.Rate{{Frames: 30000, Seconds: 1001}}}
	for _, c := range []struct {
		name  string
		ask   Camera
		modes []v4l2.Mode
		want  string
	}{
		{"nothing asked", Camera{}, webcam, "mjpeg 1280x720 at 30 fps"},
		{"raw on a tie", Camera{Size: vga, FPS: 30}, webcam, "yuy2 640x480 at 30 fps"},
		{"MJPEG for its rate", Camera{Size: hd, FPS: 30}, webcam, "mjpeg 1920x1080 at 30 fps"},
		{"MJPEG for the default rate", Camera{Size: hd}, webcam, "mjpeg 1920x1080 at 30 fps"},
		{"raw when slow will do", Camera{Size: hd, FPS: 5}, webcam, "yuy2 1920x1080 at 5 fps"},
		{"a size for the rate", Camera{FPS: 60}, webcam, "mjpeg 640x480 at 60 fps"},
		{"a named format", Camera{Size: vga, Format: MJPEG}, webcam, "mjpeg 640x480 at 30 fps"},
		{"a named format, however slow", Camera{Size: hd, Format: YUY2}, webcam, "yuy2 1920x1080 at 5 fps"},
		{"the next rate up", Camera{Size: hd, FPS: 12}, webcam, "mjpeg 1920x1080 at 15 fps"},
		{"29.97 is 30", Camera{FPS: 30}, []v4l2.Mode{mode("MJPG", 640, 480, 30), ntsc}, "uyvy 640x480 at 29.97 fps"},
		{"colour before grey", Camera{}, []v4l2.Mode{mode("GREY", 640, 480, 30), mode("MJPG", 640, 480, 30)}, "mjpeg 640x480 at 30 fps"},
		{"inside ranges", Camera{Size: hd, FPS: 12.5}, ranged, "nv12 1920x1080 at 12.5 fps"},
		{"the end of a range", Camera{FPS: 90}, ranged, "nv12 1280x720 at 90 fps"},
		{"no rates told", Camera{FPS: 30}, []v4l2.Mode{mode("Y16 ", 160, 120)}, "gray16 160x120"},
	} {
		if got, err := c.ask.choose(c.modes); err != nil || got.String() != c.want {
			t.Errorf("%s: got %v and %v, want %s", c.name, got, err, c.want)
		}
	}
}

func TestNoFittingModeListsThemAll(t *testing.T) {
	for _, c := range []struct {
		ask       Camera
		modes     []v4l2.Mode
		key, text string
	}{
		{Camera{Format: NV12}, webcam, "format", "640x480 at 60, 30 fps: mjpeg"},
		{Camera{Size: image.Pt(3840, 2160)}, webcam, "size", "cannot read: H264"},
		{Camera{Size: image.Pt(1920, 1080), FPS: 60}, webcam, "fps", "no mode of 1920x1080 at 60 fps"},
		{Camera{Size: image.Pt(641, 480)}, ranged, "size", "32x32 to 2592x1944 at 90 to 1 fps: nv12"},
		{Camera{FPS: 120}, ranged, "fps", "at 120 fps"},
		{Camera{}, []v4l2.Mode{mode("RG10", 640, 480, 30)}, "format", "RG10"},
		{Camera{}, nil, "format", "v4l2src"},
	} {
		_, err := c.ask.choose(c.modes)
		wantError(t, err, c.text)
		if keyed, ok := errors.AsType[*pipeline.KeyError](err); !ok || keyed.Key != c.key {
			t.Errorf("%v does not blame %s", err, c.key)
		}
	}
}

func TestAModeThatIsAskedForExactlyIsFound(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	fourCCs := map[CameraFormat]string{YUY2: "YUYV", NV12: "NV12", MJPEG: "MJPG", Gray8: "GREY"}
	formats := []CameraFormat{YUY2, NV12, MJPEG, Gray8}
	for range 500 {
		var modes []v4l2.Mode
		var has []choice
		for range 1 + random.IntN(12) {
			format := formats[random.IntN(len(formats))]
			m := mode(fourCCs[format], 320<<random.IntN(3), 240<<random.IntN(3), 5+5*random.IntN(12))
			modes, has = append(modes, m), append(has, choice{format, m.Size, m.Rates[0]})
		}
		want := has[random.IntN(len(has))]
		if got, err := (Camera{Size: want.size, FPS: want.rate.FPS(), Format: want.format}).choose(modes); err != nil || got != want {
			t.Fatalf("of %v: got %v and %v, want %v", has, got, err, want)
		}
		if got, err := (Camera{}).choose(modes); err != nil || !slices.Contains(has, got) {
			t.Fatalf("of %v: got %v and %v", has, got, err)
		}
	}
}
