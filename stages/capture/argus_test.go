package capture

import (
	"errors"
	"fmt"
	"image"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/control"
	"github.com/eglpipe/eglpipe/internal/v4l2"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// imx219 is that sensor's node as JetPack 6 lists it.
func imx219(path string) node {
	n := node{path: path, Device: v4l2.Device{Name: "vi-output, imx219 9-0010", Driver: "tegra-video", Controls: []control.Control{
		{Name: "gain", ID: 0x009a2009, Kind: control.Integer, Min: 16, Max: 171},
		{Name: "exposure", ID: 0x009a200a, Kind: control.Integer, Min: 13, Max: 683710},
	}}}
	for _, m := range [][3]int{{3280, 2464, 21}, {3280, 1848, 28}, {1920, 1080, 30}, {1640, 1232, 30}, {1280, 720, 60}} {
		n.Modes = append(n.Modes, v4l2.Mode{FourCC: "RG10", Size: image.Pt(m[0], m[1]), Rates: []v4l2.Rate{{Frames: m[2], Seconds: 1}}})
	}
	return n
}

var twoSensors = []node{imx219("/dev/video0"), {path: "/dev/video1", err: v4l2.ErrNotCamera}, imx219("/dev/video2")}

func capturesFromArgus(t *testing.T) {
	for _, c := range []struct {
		camera     Camera
		want       string
		properties []string
	}{
		{Camera{}, "nv12 1280x720 bt601 limited", []string{"sensor-id=0", "bufapi-version=true"}},
		{Camera{Size: odd, FPS: 12.5, Tuning: Tuning{WhiteBalance: 5600}}, "13 fps in place of 12.5", []string{"wbmode=daylight"}},
		{
			Camera{Device: "CSI:1", Size: odd, Tuning: Tuning{
				Exposure: 4 * time.Millisecond, Gain: new(2.5), SensorMode: new(1), WhiteBalance: Auto,
				Controls: map[string]string{"Saturation": "0.5", "aelock": "on"},
			}},
			"csi:1 sends nv12 322x242 at 28 fps",
			[]string{"sensor-id=1", "sensor-mode=1", "ispdigitalgainrange=1 1", "wbmode=auto", "saturation=0.5", "aelock=true"},
		},
	} {
		t.Run(c.want, func(t *testing.T) {
			log := watch(t)
			r, err := c.camera.openAmong(t.Context(), onTheGPU, twoSensors)
			if err != nil {
				t.Fatal(err)
			}
			format, notes := hold(t, r, 20, 256, frame.DeviceMemory)
			wantText(t, format.String()+notes, c.want, "copies 2, scarce true", "block-linear")
			log.want(1, c.properties...)
			if c.camera.Gain != nil { // each is first tried on a spare element
				log.want(2, "exposuretimerange=4000000 4000000", "gainrange=2.5 2.5")
			}
			if n := log.count("register"); n < 6 || n > 8 {
				t.Errorf("%d registrations for a pool of 8", n)
			}
		})
	}
}

func wantKeyError(t *testing.T, err error, key string, parts ...string) {
	t.Helper()
	wantError(t, err, parts...)
	if e, ok := errors.AsType[*pipeline.KeyError](err); !ok || e.Key != key {
		t.Errorf("%v does not blame %s", err, key)
	}
}

func named(name, value string) Tuning { return Tuning{Controls: map[string]string{name: value}} }

func refusesWhatArgusLacks(t *testing.T) {
	watch(t)
	for _, c := range []struct {
		camera    Camera
		key, want string
	}{
		{Camera{Device: "csi:2"}, "device", "the last is csi:1"},
		{Camera{Device: "/dev/video0"}, "device", "write csi:0"},
		{Camera{Format: RGB}, "format", "only nv12"},
		{Camera{Size: image.Pt(3840, 2160)}, "size", "sensor_mode 0: 3280x2464 at 21 fps"},
		{Camera{Size: image.Pt(1920, 1080), FPS: 60}, "fps", "sensor_mode 4: 1280x720 at 60 fps"},
		{Camera{FPS: 60, Tuning: Tuning{SensorMode: new(2)}}, "fps", "no mode at 60 fps"},
		{Camera{Tuning: Tuning{SensorMode: new(5)}}, "sensor_mode", "no mode 5"},
		{Camera{Tuning: Tuning{Exposure: time.Microsecond}}, "exposure", "13µs to 683.71ms"},
		{Camera{Tuning: Tuning{Exposure: 20 * time.Microsecond}}, "exposure", `would ignore exposuretimerange "20000 20000"`},
		{Camera{Tuning: named("exposuretimerange", "13000 8000000")}, "controls.exposuretimerange", "would ignore"},
		{Camera{Tuning: Tuning{Exposure: 40 * time.Millisecond}}, "exposure", "at most 33.333ms"},
		{Camera{Tuning: Tuning{Gain: new(16.0)}}, "gain", "1 to 10.68"},
		{Camera{Tuning: Tuning{Focus: new(3)}}, "focus", "cannot move a lens"},
		{Camera{Tuning: named("saturaton", "1")}, "controls.saturaton", `did you mean "saturation"`},
		{Camera{Tuning: named("saturation", "3")}, "controls.saturation", "0 to 2"},
		{Camera{Tuning: named("wbmode", "daylihgt")}, "controls.wbmode", `did you mean "daylight"`},
		{Camera{Tuning: named("gainrange", "8")}, "controls.gainrange", "a least and a most"},
		{Camera{Tuning: named("num-buffers", "1")}, "controls.num-buffers", "no control"},
		{Camera{Tuning: Tuning{Gain: new(2.0), Controls: map[string]string{"gainrange": "1 4"}}}, "controls.gainrange", "both set"},
	} {
		_, err := c.camera.openAmong(t.Context(), onTheGPU, twoSensors)
		wantKeyError(t, err, c.key, c.want)
	}
	_, err := try(t, Camera{Device: "csi:7"}) // with no node to ask
	wantError(t, err, "csi:7", "nvargus-daemon")
}

func listsSensors(t *testing.T) {
	all := describeCameras(twoSensors)
	if len(all) != 2 || all[1].Device != "csi:1" || all[1].Problem != "" || *all[1].Modes[4].SensorMode != 4 {
		t.Fatalf("got %+v", all)
	}
	wantText(t, fmt.Sprint(all[1].Modes, all[1].Keys, all[1].Controls), "nv12 1280x720 at 60 fps", "exposure:13µs to 683.71ms or auto",
		"sensor_mode:0 to 4", "saturation: 0 to 2 (default 1)", "wbmode: off, auto, incandescent or daylight (default auto)")
}

func TestUnlikeSensorsAreLeftToArgus(t *testing.T) {
	other := imx219("/dev/video1")
	other.Modes = other.Modes[:2]
	if sensor, count := sensorOf([]node{imx219("/dev/video0"), other, imx219("/dev/video2")}); count != 3 || sensor.Modes != nil {
		t.Errorf("got %d sensors with %v", count, sensor.Modes)
	}
}

func TestAJetsonIsAssumedToHaveACSICamera(t *testing.T) {
	for _, c := range []struct {
		board  string
		camera Camera
		want   string
	}{
		{"orin", Camera{}, "nv12 1280x720 bt601 limited"},
		{"nano", Camera{Device: "/dev/video1"}, "yuy2 1280x720 bt709 limited"},
		{"nano", Camera{Format: MJPEG}, "i420 1280x720 bt601 full"},
		{"desktop", Camera{}, "yuy2 1280x720 bt709 limited"},
	} {
		m, _ := pipeline.Board(c.board)
		if format, _, err := c.camera.Assume(m); err != nil || format.String() != c.want {
			t.Errorf("%s with %+v gives %s and %v", c.board, c.camera, format, err)
		}
	}
}

func TestAPlanForAJetsonReadsTheCameraInPlace(t *testing.T) {
	orin, _ := pipeline.Board("orin")
	for memory, copies := range map[frame.Memory]int{frame.AutoMemory: 0, frame.ZeroCopy: 1} {
		g := pipeline.New()
		g.Add("small", cuda.Resize{Size: image.Pt(64, 48)}, g.Add("cam", Camera{}).In(memory))
		p, err := g.Plan(t.Context(), orin)
		if err != nil {
			t.Fatal(err)
		}
		if p.Edges[0].Copies != copies || p.Stages[0].Copies != argusCopies+copies {
			t.Errorf("into %s memory: %+v, %+v", memory, p.Stages[0], p.Edges[0])
		}
	}
}
