package video

import (
	"context"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// withStandIns reports whether this process has the elements of testdata/encoders.c. If not, it runs
// the test again in one that has.
func withStandIns(t *testing.T) bool {
	if os.Getenv("STAND_INS") != "" {
		return true
	}
	t.Parallel()
	testkit.NeedNative(t)
	dir := t.TempDir()
	config := func(args ...string) []string { return strings.Fields(string(testkit.Tool(t, "pkg-config", args...))) }
	testkit.Tool(t, "gcc", append([]string{"-shared", "-fPIC", "-Wall", "-Werror", "testdata/encoders.c", "-o", filepath.Join(dir, "libgstencoders.so")},
		config("--cflags", "--libs", "gstreamer-video-1.0")...)...)
	plugins := config("--variable=pluginsdir", "gstreamer-1.0")[0]
	for _, name := range []string{"libgstcoreelements.so", "libgstapp.so", "libgstx264.so"} {
		check(t, os.Symlink(filepath.Join(plugins, name), filepath.Join(dir, name)))
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=100s", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "STAND_INS=1", "GST_PLUGIN_SYSTEM_PATH="+dir, "GST_REGISTRY="+filepath.Join(dir, "registry"))
	if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("on the stand-ins, the test ended with %v:\n%s", err, out)
	}
	return false
}

var hdFeed = pipeline.Feed{Format: frame.Format{Pixel: frame.NV12, Size: image.Pt(1280, 720), Color: full709}, FPS: 30}

// planText is a plan's notes and fallbacks, or its error.
func planText(e Encoding, in pipeline.Feed, m *pipeline.Machine) string {
	p, err := e.plan(in, m)
	if err != nil {
		return "error: " + err.Error()
	}
	return strings.Join(p.contract.Notes, "; ") + " | " + strings.Join(p.contract.Fallbacks, "; ")
}

func TestHardwareIsUsedWhereItsTrialPasses(t *testing.T) {
	if !withStandIns(t) {
		return
	}
	surveyed := func(gpu *frame.Abilities) string {
		m := &pipeline.Machine{GPU: gpu}
		Encoding{}.survey(m, false)
		return planText(Encoding{}, hdFeed, m)
	}
	for want, gpu := range map[string]*frame.Abilities{"by nvv4l2h264enc in hardware": {Integrated: true}, "by nvh264enc in hardware": {}, "by x264enc in software, because no GPU is in use": nil} {
		if got := surveyed(gpu); !strings.Contains(got, want) || !strings.HasSuffix(got, " | ") {
			t.Errorf("the plan says %q, want %q and no fallback", got, want)
		}
	}

	size := image.Pt(200, 150)
	pictures := noisyPictures(t, frame.NV12, size)
	for element, copies := range map[Encoder]int{JetsonH264: 2, NVENCH264: 1} {
		green := rig.NewPicture(frame.Format{Pixel: frame.NV12, Size: size, Color: full709})
		for i, plane := range green.Planes {
			for at := range plane {
				plane[at] = greenSamples[full709][i+i*at%2]
			}
		}
		packets, stats := encodeAll(t, Encoding{Encoder: element}, rig.Source{Pictures: []rig.Picture{green}, Frames: 5, Pad: 24})
		wantGreen(t, decodePackets(t, H264, packets, "rgb24"), size, 5)
		if edge := stats.Edges[0]; edge.Copies != copies || edge.Copied != uint64(5*copies) {
			t.Errorf("%s: %d copies a frame are planned, and %d counted in 5 frames; want %d each", element, edge.Copies, edge.Copied, copies)
		}
		wantBitrate(t, Encoding{Encoder: element}, pictures)
	}

	t.Setenv("STAND_IN_FAULT", "1")
	if got, want := surveyed(&frame.Abilities{}), "in software | encoded in software, because nvh264enc does not work: Failed to open the encoder"; !strings.Contains(got, want) {
		t.Errorf("the plan says %q, want %q", got, want)
	}
}

func TestThePlanNamesTheEncoderAndWhy(t *testing.T) {
	board := func(name string) *pipeline.Machine {
		m, _ := pipeline.Board(name)
		return m
	}
	sized := func(x, y int) pipeline.Feed {
		in := hdFeed
		in.Format.Size = image.Pt(x, y)
		return in
	}
	onlyOpenH264 := &pipeline.Machine{Encoders: []pipeline.Encoder{{Name: "openh264enc", Installed: true}}}
	for _, c := range []struct {
		Encoding
		in   pipeline.Feed
		m    *pipeline.Machine
		want string
	}{
		{Encoding{}, hdFeed, board("orin"), "h264 at 2.8 Mbit/s, with a keyframe every 1s, by nvv4l2h264enc in hardware"},
		{Encoding{Codec: H265, Bitrate: "500k"}, hdFeed, board("desktop"), "h265 at 500 kbit/s, with a keyframe every 1s, by nvh265enc in hardware"},
		{Encoding{}, hdFeed, board("orin-nano"), "by x264enc in software, because GStreamer has no hardware encoder for Jetson Orin Nano | "},
		{Encoding{Encoder: Software}, hdFeed, board("orin"), "by x264enc in software | "},
		{Encoding{}, sized(5120, 720), board("desktop"), "| encoded in software, because nvh264enc takes frames from 146x50 to 4096x4096"},
		{Encoding{}, hdFeed, onlyOpenH264, "by openh264enc in software"},
		{Encoding{Codec: H265}, hdFeed, onlyOpenH264, "error: cannot encode h265: x265enc is missing (install gstreamer1.0-plugins-bad)"},
		{Encoding{Codec: H265}, sized(16, 16), board("orin-nano"), "and these are 16x16 (resize them)"},
		{Encoding{}, pipeline.Feed{Format: frame.Format{Pixel: frame.Tensor}}, board("orin"), "error: cannot encode a tensor"},
	} {
		if got := planText(c.Encoding, c.in, c.m); !strings.Contains(got, c.want) {
			t.Errorf("the plan says %q, want %q", got, c.want)
		}
	}
}

func TestDeviceFramesReachTheEncoderByOneShownCopy(t *testing.T) {
	rig.NeedGPU(t)
	var packets []frame.Packet
	g := pipeline.New()
	g.Backend = pipeline.CUDA
	in := g.Add("in", rig.Source{Pictures: []rig.Picture{greenPicture(smallSize, full709)}, Frames: 10})
	large := g.Add("large", cuda.Resize{Size: image.Pt(640, 360)}, in)
	g.Add("stay", cuda.Sink(func(context.Context, *frame.Frame, frame.Stream) error { return nil }), large.In(pipeline.DeviceMemory))
	g.Add("out", packetSink{Encoding{Encoder: Software}, &packets}, large)
	edge := rig.Run(t, g).Edges[2]
	if edge.Copies != 1 || edge.Copied != 10 || len(packets) != 10 {
		t.Errorf("%d packets came over %+v, want 10 with one copy each", len(packets), edge)
	}
	// GStreamer judges here, since a machine with a GPU may lack ffmpeg.
	wantGreen(t, readBytes(t, launch(t, "filesrc location="+savePackets(t, H264, packets)+" ! h264parse ! openh264dec ! capssetter caps=video/x-raw,colorimetry=1:3:0:0"), 10*3*640*360), image.Pt(640, 360), 10)
}
