package capture

import (
	"fmt"
	"image"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/v4l2"
	"github.com/eglpipe/eglpipe/pipeline"
)

func TestWithoutACamera(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "video0")
	_, err := try(t, Camera{Device: absent})
	wantError(t, err, absent, "no such file", "fallback: test")
	_, err = try(t, Camera{Device: save(t, filepath.Join(t.TempDir(), "plain"), nil)})
	wantError(t, err, "not a video capture device")
	wantError(t, Camera{Device: "0"}.Validate(), "/dev/video0")

	env := &pipeline.SourceEnv{}
	r, err := Camera{Device: absent, Size: tiny, FPS: 50, Fallback: TestFallback}.Open(t.Context(), env)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = r.Close() }()
	if got := next(t, r); got.Size != tiny || !r.Info().Live || r.Info().FPS != 50 {
		t.Errorf("got %s with %+v", got.Format, r.Info())
	}
	wantText(t, strings.Join(r.Info().Fallbacks, ""), absent, "test picture")
	if !r.Info().NoReopen {
		t.Error("the test picture would be opened again")
	}

	_, err = Camera{Device: absent, Fallback: TestFallback}.Open(t.Context(), &pipeline.SourceEnv{Reopened: true})
	wantError(t, err, absent, "has not come back")
}

func TestACameraCanBeAssumed(t *testing.T) {
	for want, c := range map[string]Camera{
		"yuy2 1280x720 bt709 limited": {},
		"i420 1920x1080 bt601 full":   {Size: image.Pt(1920, 1080), Format: MJPEG},
		"nv12 64x48 bt601 full":       {Size: tiny, Format: NV12, Common: Common{ColorRange: frame.FullRange}},
		"gray8 64x48":                 {Size: tiny, Format: Gray8, Common: Common{ColorRange: frame.FullRange}},
	} {
		format, info, err := c.Assume(&pipeline.Machine{})
		if err != nil || format.String() != want || !info.Live || info.Scarce == (c.Format == MJPEG) {
			t.Errorf("got %s, %+v and %v, want %s", format, info, err, want)
		}
	}
}

// The pipeline of an MJPEG camera, with an encoder in the place of the device.
func TestAnMJPEGModeIsDecoded(t *testing.T) {
	c := Camera{FPS: 25}
	from := c.recipe("/dev/video7", "webcam", choice{MJPEG, image.Pt(1280, 720), v4l2.Rate{Frames: 30, Seconds: 1}}, 4)
	from.config.Chain[0].Factory = "jpegenc"
	from.config.Launch = "videotestsrc is-live=true num-buffers=1 ! video/x-raw,format=Y42B"
	r, err := open(t.Context(), &pipeline.SourceEnv{}, from)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = r.Close() }()
	if got := next(t, r); got.String() != "i420 1280x720 bt601 full" || r.Info().Scarce {
		t.Errorf("got %s with %+v", got.Format, r.Info())
	}
	wantText(t, strings.Join(r.Info().Fallbacks, ""), "no mode at 25 fps")
	_, err = r.Read(t.Context())
	wantError(t, err, "/dev/video7", "stopped sending")
}

// vivid returns the kernel's virtual camera, which scripts/test-camera provides.
func vivid(t *testing.T) CameraInfo {
	all := Cameras()
	i := slices.IndexFunc(all, func(c CameraInfo) bool { return c.Driver == "vivid" })
	if i < 0 {
		testkit.Skip(t, "camera", "no vivid device; scripts/test-camera runs this test in a guest")
	}
	return all[i]
}

func TestVividGivesEachRawFormat(t *testing.T) {
	device := vivid(t)
	for format := YUY2; format <= Gray16; format++ {
		if format == MJPEG { // which vivid lacks
			continue
		}
		t.Run(format.String(), func(t *testing.T) {
			r := start(t, Camera{Device: device.Device, Size: image.Pt(320, 180), FPS: 30, Format: format})
			got, info := next(t, r), r.Info()
			t.Log(got.Format, info.Notes)
			if got.Pixel.String() != format.String() || got.Size != image.Pt(320, 180) || info.FPS != 30 ||
				!info.Live || !info.Scarce || info.Copies != 0 || info.Clock != driverClock {
				t.Errorf("got %s with %+v", got.Format, info)
			}
			wantText(t, fmt.Sprint(info.Notes), "its dma-bufs are mapped")
			if format == RGB { // 75% bars, below the text: white, yellow, ..., blue, black
				row := got.pixels[170*320*3:]
				wantBytes(t, row[60*3:][:3], []byte{191, 191, 0}, 3)
				wantBytes(t, row[260*3:][:3], []byte{0, 0, 191}, 3)
			}
		})
	}
}

func TestVividGivesEachBayerPattern(t *testing.T) {
	device := vivid(t)
	for pattern := frame.RGGB; pattern <= frame.GBRG; pattern++ {
		for _, bits := range []int{8, 10, 12, 16} {
			pixel := frame.Bayer(pattern, bits)
			camera := Camera{Device: device.Device, Size: image.Pt(320, 180), FPS: 30, Format: BayerFormat(pixel)}
			t.Run(pixel.String(), func(t *testing.T) {
				if bits > 8 && !gst.HasDeepBayer() {
					_, err := try(t, camera)
					wantError(t, err, "GStreamer 1.24")
					return
				}
				r := start(t, camera)
				got := next(t, r)
				if t.Log(r.Info().Notes); got.Pixel != pixel || r.Info().Copies != 0 {
					t.Fatalf("got %s with %+v", got.Format, r.Info())
				}
				// 75% bars, below the text: yellow is lit but for blue, and red only in red.
				for x, lit := range map[int]string{60: "rg", 220: "r"} {
					for i, color := range pattern.String() {
						at := (170+i/2)*320 + x + i%2
						v := int(got.pixels[at])
						if bits > 8 {
							v = (int(got.pixels[2*at]) | int(got.pixels[2*at+1])<<8) >> (bits - 8)
						}
						if v > 180 != strings.ContainsRune(lit, color) {
							t.Errorf("%c at column %d is %d", color, x, v)
						}
					}
				}
			})
		}
	}
}

func startsSharedMapping(t *testing.T, data []byte) bool {
	address := strings.TrimPrefix(fmt.Sprintf("%p", data), "0x")
	return regexp.MustCompile(`(?m)^` + address + `-\S+ r..s `).Match(load(t, "/proc/self/maps"))
}

func TestVividKeepsStreamingWhileFramesAreHeld(t *testing.T) {
	camera := Camera{Device: vivid(t).Device, Size: image.Pt(320, 180), FPS: 30}
	const holds = 8
	r, err := camera.Open(t.Context(), &pipeline.SourceEnv{Holds: holds})
	if err != nil {
		t.Fatal(err)
	}
	var held []*frame.Frame
	for range 60 {
		if len(held) == holds {
			held[0].Release()
			held = held[1:]
		}
		f, err := r.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if age := time.Since(f.Captured); age <= 0 || age > time.Minute {
			t.Errorf("a frame is %v old", age)
		}
		if !startsSharedMapping(t, f.Planes[0].Data) {
			t.Fatal("a frame is not the driver's own buffer")
		}
		held = append(held, f)
	}
	for before := r.Progress().DriverDropped; r.Progress().DriverDropped < before+5; {
		time.Sleep(300 * time.Millisecond)
		next(t, r)
	}
	_, err = try(t, camera)
	wantError(t, err, camera.Device, "busy")

	want := snap(held[0])
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	wantBytes(t, snap(held[0]).pixels, want.pixels, 0)
	for _, f := range held {
		f.Release()
	}
	next(t, start(t, camera))
}

func TestVividListsItsModesWhenNoneFits(t *testing.T) {
	device := vivid(t)
	_, err := try(t, Camera{Device: device.Device, Size: image.Pt(123, 45), Fallback: TestFallback})
	wantError(t, err, device.Device, "no mode of 123x45", "1280x720 at", "yuy2")
	if got := next(t, start(t, Camera{})); got.Pixel != frame.YUY2 || got.Size != image.Pt(640, 360) { // its 720p is too slow
		t.Errorf("with nothing asked, got %s", got.Format)
	}
}

func TestVividGivesMappedBuffersToo(t *testing.T) {
	r := start(t, GStreamer{Launch: "v4l2src io-mode=mmap device=" + vivid(t).Device + " ! video/x-raw,format=RGB,width=320,height=180"})
	wantBytes(t, next(t, r).pixels[(170*320+60)*3:][:3], []byte{191, 191, 0}, 3)
	if notes := r.Info().Notes; len(notes) > 0 {
		t.Errorf("got %q", notes)
	}
}

// GStreamer 1.22.0 leaks the pool that it orphans. Without that step, any leak would be ours.
func TestVividIsLetGoWithItsLastFrameWhenItDrains(t *testing.T) {
	camera := Camera{Device: vivid(t).Device, Size: image.Pt(320, 180), FPS: 30}
	t.Setenv("GST_V4L2_FORCE_DRAIN", "1")
	var left []int
	for round := range 4 {
		r, err := camera.Open(t.Context(), &pipeline.SourceEnv{Holds: 4})
		if err != nil {
			t.Fatal(err)
		}
		f, err := r.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		held := round%2 == 1
		if !held {
			f.Release()
		}
		if err := r.Close(); err != nil {
			t.Fatal(err)
		}
		if held {
			_, err = try(t, camera)
			wantError(t, err, "busy")
			f.Release()
		}
		left = append(left, usage(t)[2])
	}
	if slices.Max(left) > left[0] {
		t.Errorf("the closes left %v descriptors", left)
	}
}
