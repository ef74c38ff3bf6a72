package capture

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/eglpipe/eglpipe/internal/codecs"
	"github.com/eglpipe/eglpipe/internal/gst"
)

func TestFragmentsOfEveryShape(t *testing.T) {
	video := encode(t, "a.mp4", "sine=d=0.2", "-f lavfi -i testsrc=s=64x48:d=0.2 -map 0 -map 1 -pix_fmt yuv420p")
	want := decode(t, video, "yuv420p")
	for _, rest := range []string{"", "! qtdemux", "! decodebin", "! decodebin ! videoconvert", "! qtdemux ! h264parse ! avdec_h264"} {
		got := play(t, GStreamer{Launch: fmt.Sprintf("filesrc location=%q %s", video, rest)})
		wantBytes(t, got.pixels(), want, 0)
		if got.info.Live {
			t.Errorf("%q is live", rest)
		}
	}
	for launch, copies := range map[string]int{
		"videotestsrc num-buffers=3":                           0,
		"videotestsrc num-buffers=3 ! jpegenc":                 0,
		"videotestsrc num-buffers=3 ! video/x-raw,format=YV12": 1,
	} {
		if got := play(t, GStreamer{Launch: launch}); len(got.shots) != 3 || got.info.Copies != copies {
			t.Errorf("%q gave %d frames of %s after %d copies", launch, len(got.shots), got.shots[0].Format, got.info.Copies)
		}
	}
}

func TestBadFragments(t *testing.T) {
	for launch, cause := range map[string]string{
		" ":                          "needs a source",
		"videotestsrk":               "videotestsrk",
		"videotestsrc patern=ball":   "patern",
		"videotestsrc ! fakesink":    "without a sink",
		"videotestsrc !":             "gst-launch",
		"videoconvert":               "source",
		"audiotestsrc":               "no video",
		"videotestsrc num-buffers=0": "without a frame",
		"filesrc location=absent":    "absent",
		"videotestsrc ! video/x-raw,width=20000,height=8": "20000x8",
	} {
		t.Run(launch, func(t *testing.T) {
			_, err := try(t, GStreamer{Launch: launch})
			wantError(t, err, cause)
		})
	}
}

func TestCodecsSayWhatToInstall(t *testing.T) {
	const child = "EGLPIPE_TEST_NO_PLUGINS"
	report := codecs.Installed()
	if os.Getenv(child) == "" {
		if h264 := report.Codecs[0]; report.GStreamer != gst.Version() || !h264.Present || h264.Package != "" {
			t.Errorf("got %+v", report)
		}
		empty := t.TempDir()
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), child+"=1", "GST_PLUGIN_SYSTEM_PATH_1_0="+empty, "GST_PLUGIN_PATH_1_0="+empty,
			"GST_REGISTRY_1_0="+filepath.Join(empty, "registry"))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("without plugins: %v\n%s", err, out)
		}
		return
	}
	for _, codec := range report.Codecs {
		if codec.Present || codec.Package == "" {
			t.Errorf("got %+v", codec)
		}
	}
	_, err := try(t, Test{})
	wantError(t, err, "install gstreamer1.0-plugins-base")
}
