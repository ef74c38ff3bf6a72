package capture

import (
	"context"
	"encoding/json"
	"fmt"
	"image"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/control"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/v4l2"
	"github.com/eglpipe/eglpipe/pipeline"
)

// uvcControls has controls as a USB camera does, with the ids of linux/v4l2-controls.h.
var uvcControls = []control.Control{
	{Name: "white_balance_automatic", ID: 0x0098090c, Kind: control.Switch, Max: 1},
	{Name: "gain", ID: 0x00980913, Kind: control.Integer, Max: 255},
	{Name: "power_line_frequency", ID: 0x00980918, Kind: control.Menu, Max: 2, Entries: []control.Entry{{Name: "Disabled"}, {Name: "50 Hz", Value: 1}, {Name: "60 Hz", Value: 2}}},
	{Name: "white_balance_temperature", ID: 0x0098091a, Kind: control.Integer, Min: 2000, Max: 6500},
	{Name: "auto_exposure", ID: 0x009a0901, Kind: control.Menu, Max: 3, Entries: []control.Entry{{Name: "Manual Mode", Value: 1}, {Name: "Aperture Priority Mode", Value: 3}}},
	{Name: "exposure_time_absolute", ID: 0x009a0902, Kind: control.Integer, Min: 3, Max: 2047},
	{Name: "focus_absolute", ID: 0x009a090a, Kind: control.Integer, Max: 250, Step: 5},
	{Name: "focus_automatic_continuous", ID: 0x009a090c, Kind: control.Switch, Max: 1},
}

func TestKeysBecomeAWebcamsControls(t *testing.T) {
	for want, tuning := range map[string]Tuning{
		"": {SensorMode: new(Auto), Gain: new(float64(Auto))},
		"auto_exposure=1 exposure_time_absolute=83 gain=0":                                                       {Exposure: 8333 * time.Microsecond, Gain: new(0.0)},
		"auto_exposure=3 white_balance_automatic=1 focus_automatic_continuous=1":                                 {Exposure: Auto, WhiteBalance: Auto, Focus: new(Auto)},
		"white_balance_automatic=0 focus_automatic_continuous=0 white_balance_temperature=4000 focus_absolute=0": {WhiteBalance: 4000, Focus: new(0)},
		"power_line_frequency=1":                         named("Power Line Frequency", "50_hz"),
		"power_line_frequency=2":                         named("power-line-frequency", "2"),
		"white_balance_automatic=0":                      named("white_balance_automatic", "Off"),
		"focus_automatic_continuous=0 focus_absolute=10": {Controls: map[string]string{"focus_absolute": "10", "focus_automatic_continuous": "false"}},
	} {
		a := tuning.forV4L2("cam", uvcControls)
		var got []string
		for _, c := range a.changes {
			got = append(got, fmt.Sprint(c.Name, "=", c.value))
		}
		if strings.Join(got, " ") != want || a.problems != nil {
			t.Errorf("got %q and %v, want %s", got, a.problems, want)
		}
	}
	wantText(t, fmt.Sprint(keysOf(uvcControls)), "exposure:300µs to 204.7ms or auto", "gain:0 to 255 ", "focus:0 to 250 in steps of 5 or auto")
}

func TestWhatAWebcamLacksIsRefused(t *testing.T) {
	for _, c := range []struct {
		tuning    Tuning
		key, want string
	}{
		{Tuning{Exposure: time.Second}, "exposure", "it takes 300µs to 204.7ms, and the nearest is 204.7ms"},
		{Tuning{Focus: new(12)}, "focus", "in steps of 5, and the nearest is 10"},
		{Tuning{Gain: new(1.5)}, "gain", "0 to 255"},
		{Tuning{SensorMode: new(0)}, "sensor_mode", "no control for sensor_mode"},
		{named("gian", "1"), "controls.gian", `did you mean "gain"`},
		{named("gain", "NaN"), "controls.gain", "0 to 255"},
		{named("gain", "true"), "controls.gain", "0 to 255"},
		{named("white_balance_automatic", "2"), "controls.white_balance_automatic", "true or false"},
		{named("auto_exposure", "2"), "controls.auto_exposure", "Manual Mode or Aperture Priority Mode"},
		{named("auto_exposure", "manual mod"), "controls.auto_exposure", `did you mean "Manual Mode"`},
	} {
		wantKeyError(t, c.tuning.forV4L2("cam", uvcControls).apply(), c.key, c.want)
	}
}

func TestAnISPIsLeftToLibcamera(t *testing.T) {
	pi := []node{{path: "/dev/video0", Device: v4l2.Device{Driver: "unicam"}}, {path: "/dev/video1", Device: v4l2.Device{Driver: "unicam"}}}
	if all := describeCameras(pi); len(all) != 1 || all[0].Device != "libcamera" {
		t.Errorf("got %+v", all)
	}
	if !gst.Has(libcameraElement) {
		_, err := Camera{}.openAmong(t.Context(), &pipeline.SourceEnv{}, pi)
		wantError(t, err, "install gstreamer1.0-libcamera")
	}
}

func capturesFromLibcamera(t *testing.T) {
	log := watch(t)
	r := start(t, Camera{Device: "libcamera:/base/imx708@1a", Size: tiny, FPS: 50})
	if got := next(t, r); got.Pixel != frame.NV12 || got.Size != tiny || r.Info().FPS != 50 {
		t.Errorf("got %s with %+v", got.Format, r.Info())
	}
	log.want(1, "camera-name=/base/imx708@1a")
	_, err := try(t, Camera{Device: "libcamera", Tuning: Tuning{Gain: new(2.0)}})
	wantKeyError(t, err, "gain", "under controls")
}

// ownControls has the ids that a [CameraInfo] leaves out.
func ownControls(t *testing.T, camera CameraInfo) []control.Control {
	device, err := v4l2.Query(camera.Device)
	if err != nil {
		t.Fatal(err)
	}
	return device.Controls
}

func TestAControlKeepsItsJSONAndItsLine(t *testing.T) {
	described := describeControls(uvcControls[2:3])
	data, err := json.Marshal(described)
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, string(data), `[{"name":"power_line_frequency","kind":"menu","min":0,"max":2,"default":0,"entries":[{"name":"Disabled","value":0},{"name":"50 Hz","value":1}`)
	wantText(t, described[0].String(), "power_line_frequency: Disabled, 50 Hz", "(default Disabled)")
}

func TestVividTakesControlsAlsoWhileItStreams(t *testing.T) {
	device := vivid(t)
	wantText(t, fmt.Sprint(device.Keys, device.Controls), "gain:0 to 255 or auto", "brightness: 0 to 255 (default 128)", "100% Red", "integer_64_bits: -92")
	camera := Camera{Device: device.Device, Size: image.Pt(320, 180), Format: RGB, Tuning: Tuning{
		Gain: new(7.0), Controls: map[string]string{"test_pattern": "100% Red", "integer_64_bits": "-5000000000", "hue": "0", "integer_32_bits": "-3"},
	}}
	adjust := func(tuning Tuning) error { return tuning.forV4L2(device.Device, ownControls(t, device)).apply() }
	t.Cleanup(func() { _ = adjust(named("test_pattern", "0")) })
	r := start(t, camera)
	corner := func() []byte { return next(t, r).pixels[170*320*3:][:3] }
	wantBytes(t, corner(), []byte{255, 0, 0}, 3)

	camera.Tuning = named("test_pattern", "100% Green")
	_, err := try(t, camera)
	wantError(t, err, "busy")
	wantError(t, adjust(Tuning{Gain: new(300.0), Controls: camera.Controls}), "0 to 255")
	for range 10 { // neither has changed anything
		wantBytes(t, corner(), []byte{255, 0, 0}, 3)
	}
	if err := adjust(named("test_pattern", "100% blue")); err != nil {
		t.Fatal(err)
	}
	for range 10 {
		corner()
	}
	wantBytes(t, corner(), []byte{0, 0, 255}, 3)
}

func TestVividDMABufsAreImportedOrMapped(t *testing.T) {
	camera := Camera{Device: vivid(t).Device, Size: image.Pt(320, 180), FPS: 30}
	if !onStandIns(t, "soft") {
		return
	}
	for _, c := range []struct {
		format CameraFormat
		quirk  string
		memory frame.Memory
		note   string
	}{
		{YUY2, "NONE", frame.ZeroCopy, "are imported"},
		{NV12, "NONE", frame.ZeroCopy, "are imported"},
		{RGB, "ARRAYS", frame.DeviceMemory, "are imported"},
		{NV12, "NO_OFFSET", frame.Host, "mapped, not imported: CUDA sees other pixels"},
	} {
		t.Run(c.format.String()+c.quirk, func(t *testing.T) {
			log := watch(t)
			t.Setenv("JETSON_"+c.quirk, "1")
			camera.Format = c.format
			r, err := camera.Open(t.Context(), onTheGPU)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = r.Close() }()
			for range 40 {
				f, err := r.Read(t.Context())
				if err != nil || f.Memory != c.memory {
					t.Fatalf("got %v with %+v", err, r.Info())
				}
				if got := download(t, f); c.format == RGB { // the yellow bar
					wantBytes(t, got[(170*320+60)*3:][:3], []byte{191, 191, 0}, 3)
				} else {
					wantBytes(t, got, snap(f).pixels, 0)
				}
				f.Release()
			}
			wantText(t, fmt.Sprint(r.Info().Notes), c.note)
			planes := cameraFormats[c.format].pixel.Planes()
			t.Log(log.count("register"), "registrations")
			if n := log.count("register"); n == 0 || n > 16*planes {
				t.Errorf("%d registrations for 40 frames", n)
			}
		})
	}
}

// disconnect is vivid's button of that name. The device returns once nobody has it open.
const disconnect = 0x00f0f041

func TestVividTakesAReloadedControlAndComesBackAfterAnUnplug(t *testing.T) {
	device := vivid(t)
	camera := Camera{Device: device.Device, Size: image.Pt(320, 180), Format: RGB, Fallback: TestFallback, Tuning: named("test_pattern", "100% Red")}
	t.Cleanup(func() { _ = named("test_pattern", "0").forV4L2(device.Device, ownControls(t, device)).apply() })
	var opens atomic.Int32
	v := keepVigil(t, countedCamera{camera, &opens}, time.Minute)
	shows := func(color [3]byte) {
		t.Helper()
		v.until(fmt.Sprint("picture of ", color), func(pipeline.StageStats) bool { return v.corner.Load() == color })
	}
	shows([3]byte{255, 0, 0})

	slower := camera
	slower.Tuning, slower.FPS = named("test_pattern", "100% Green"), 15
	r := cameraReader{&reader{recipe: recipe{controls: &v4l2Controls{device.Device, ownControls(t, device)}}}, camera}
	if taken, err := r.Retune(slower); taken || err != nil {
		t.Errorf("another rate gave %v and %v", taken, err)
	}

	camera.Tuning = named("test_pattern", "100% Blue")
	if err := v.Reload(v.graph(countedCamera{camera, &opens}, time.Minute)); err != nil {
		t.Fatal(err)
	}
	shows([3]byte{0, 0, 255})
	wrong := camera
	wrong.Tuning = Tuning{Gain: new(300.0), Controls: slower.Controls}
	wantError(t, v.Reload(v.graph(countedCamera{wrong, &opens}, time.Minute)), "0 to 255")
	v.frames(10)
	if v.corner.Load() != [3]byte{0, 0, 255} || opens.Load() != 1 {
		t.Errorf("the picture is %v, or the camera was opened again", v.corner.Load())
	}

	if err := v4l2.Set(device.Device, control.Control{ID: disconnect}, 1); err != nil {
		t.Fatal(err)
	}
	v.until("failure", func(cam pipeline.StageStats) bool { return cam.Errors > 0 })
	v.frames(10)
	if v.corner.Load() != [3]byte{0, 0, 255} || opens.Load() < 2 {
		t.Errorf("the picture is %v, or the camera was not opened again", v.corner.Load())
	}
}

// countedCamera counts its openings.
type countedCamera struct {
	Camera
	opens *atomic.Int32
}

func (c countedCamera) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	r, err := c.Camera.Open(ctx, env)
	if err != nil {
		return nil, err
	}
	c.opens.Add(1)
	return countedReader{r}, nil
}

type countedReader struct{ pipeline.Reader }

func (r countedReader) Retune(s pipeline.Stage) (bool, error) {
	return r.Reader.(pipeline.Retuner).Retune(s.(countedCamera).Camera)
}

func TestUnpluggingVividEndsTheSource(t *testing.T) {
	device := vivid(t)
	r := start(t, Camera{Device: device.Device, Size: image.Pt(320, 180)})
	held, err := r.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer held.Release()
	want := snap(held).pixels
	if err := v4l2.Set(device.Device, control.Control{ID: disconnect}, 1); err != nil {
		t.Fatal(err)
	}
	for range 100 {
		var f *frame.Frame
		if f, err = r.Read(t.Context()); err != nil {
			break
		}
		f.Release()
	}
	wantError(t, err, device.Device, "check its cable")
	wantBytes(t, snap(held).pixels, want, 0)
}
