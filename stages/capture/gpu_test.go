package capture

import (
	"context"
	"fmt"
	"image"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	operators "github.com/eglpipe/eglpipe/stages/cuda"
)

// h264 encodes 12 frames of each size into one bare stream, and returns that and openh264's
// pictures of it. It needs only GStreamer.
func h264(t *testing.T, sizes ...image.Point) (path string, want []byte) {
	dir := t.TempDir()
	var stream []byte
	for _, size := range sizes {
		part, raw := filepath.Join(dir, "part.h264"), filepath.Join(dir, "part.nv12")
		testkit.Tool(t, "gst-launch-1.0", strings.Fields(fmt.Sprintf(
			"-q videotestsrc num-buffers=12 horizontal-speed=4 ! video/x-raw,format=I420,width=%d,height=%d ! "+
				"x264enc speed-preset=ultrafast ! video/x-h264,stream-format=byte-stream,profile=constrained-baseline ! filesink location=%s",
			size.X, size.Y, part))...)
		testkit.Tool(t, "gst-launch-1.0", strings.Fields(fmt.Sprintf(
			"-q filesrc location=%s ! h264parse ! openh264dec ! videoconvert chroma-mode=none ! video/x-raw,format=NV12 ! filesink location=%s", part, raw))...)
		stream, want = append(stream, load(t, part)...), append(want, load(t, raw)...)
	}
	return save(t, filepath.Join(dir, "joined.h264"), stream), want
}

func needNVDEC(t *testing.T) {
	t.Helper()
	rig.NeedGPU(t)
	if !gst.Has("nvh264dec") {
		testkit.Skip(t, "gpu", "GStreamer has no nvh264dec")
	}
	if err := gst.ShareGPU(); err != nil {
		testkit.Skip(t, "gpu", err.Error())
	}
}

// outcome is a run of a source and one reader.
type outcome struct {
	pixels []byte
	source pipeline.StagePlan
	edge   pipeline.EdgeStats // from the source
}

// through runs a source into a kernel, and holds every edge's copies against the plan.
func through(t *testing.T, b pipeline.Backend, s pipeline.Source, m frame.Memory, kernel pipeline.Stage) (o outcome) {
	t.Helper()
	g := &pipeline.Graph{Backend: b}
	out := g.Add("kernel", kernel, g.Add("cam", s).In(m))
	g.Add("out", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		o.pixels = append(o.pixels, snap(f).pixels...)
		return nil
	}), out)
	run := g.Start(t.Context(), pipeline.Options{})
	if err := run.Wait(); err != nil {
		t.Fatal(err)
	}
	stats := run.Stats()
	for _, e := range stats.Edges {
		if e.Frames == 0 || e.Copied != uint64(e.Copies)*e.Frames {
			t.Errorf("%s -> %s made %d copies of %d frames, with %d planned for each", e.From, e.To, e.Copied, e.Frames, e.Copies)
		}
	}
	o.source, o.edge = run.Plan().Stages[0], stats.Edges[0]
	t.Log(b, o.edge.Memory, o.source.Notes)
	return o
}

func (o outcome) want(t *testing.T, m frame.Memory, sourceCopies int, notes ...string) {
	t.Helper()
	if o.edge.Memory != m || o.edge.Copied != 0 || o.source.Copies != sourceCopies {
		t.Errorf("got %s memory after %d copies on the edge, and %d a frame in the source; want %s, 0 and %d",
			o.edge.Memory, o.edge.Copied, o.source.Copies, m, sourceCopies)
	}
	wantText(t, strings.Join(o.source.Notes, "\n"), notes...)
}

var toRGB = operators.Convert{Format: frame.RGB}

func TestAKernelReadsWhereTheSourceWrote(t *testing.T) {
	rig.NeedGPU(t)
	size := image.Pt(322, 242)
	for name, s := range map[string]pipeline.Source{
		"moving": Test{Size: size, Pattern: Ball, Frames: 30, Live: notLive},
		"still":  Test{Size: size, Pattern: Bars, Frames: 30, Live: notLive},
		"jpeg":   GStreamer{Launch: "videotestsrc num-buffers=30 pattern=ball ! video/x-raw,format=I420 ! jpegenc ! jpegdec"},
	} {
		t.Run(name, func(t *testing.T) {
			got := through(t, pipeline.CUDA, s, frame.ZeroCopy, toRGB)
			got.want(t, frame.ZeroCopy, 0)
			wantBytes(t, got.pixels, through(t, pipeline.CPU, s, frame.AutoMemory, toRGB).pixels, 1)
		})
	}
}

func TestNVDECReachesAKernelWithoutAnEdgeCopy(t *testing.T) {
	needNVDEC(t)
	for name, sizes := range map[string][]image.Point{
		"1088 coded rows": {{1920, 1080}},
		"sizes change":    {{640, 360}, {480, 360}, {1280, 720}},
	} {
		t.Run(name, func(t *testing.T) {
			path, decoded := h264(t, sizes...)
			file := File{Path: path}
			wantBytes(t, play(t, file).pixels(), decoded, 0)
			want := through(t, pipeline.CPU, file, frame.AutoMemory, toRGB).pixels
			for _, c := range []struct {
				asked, used frame.Memory
				note        string
			}{
				{frame.AutoMemory, frame.DeviceMemory, "out of its decode surface"},
				{frame.DeviceMemory, frame.DeviceMemory, "out of its decode surface"},
				{frame.ZeroCopy, frame.ZeroCopy, "downloads each picture"},
			} {
				got := through(t, pipeline.CUDA, file, c.asked, toRGB)
				got.want(t, c.used, 1, "nvh264dec", c.note)
				wantBytes(t, got.pixels, want, 1)
			}
		})
	}
}

func TestNVDECTurnsAPictureInSystemMemory(t *testing.T) {
	needNVDEC(t)
	path, _ := h264(t, image.Pt(640, 360))
	if !gst.Has("videoflip") || !gst.Has("taginject") {
		testkit.Skip(t, "tool", "GStreamer has no videoflip or no taginject")
	}
	s := GStreamer{Launch: "filesrc location=" + path + " ! h264parse ! taginject tags=image-orientation=rotate-90"}
	b := bank{onGPU: true}
	got := each(t, b.open(t, s), 13, b.pinned(t))
	if len(got.shots) != 12 || got.shots[0].Size != image.Pt(360, 640) || got.info.Copies != 3 {
		t.Fatalf("%d frames: %+v", len(got.shots), got.info)
	}
	wantText(t, fmt.Sprint(got.info.Notes), "decode surface", "downloaded", "videoflip")
	wantBytes(t, got.pixels(), play(t, s).pixels(), 0)
}

func TestDeviceFramesOutliveALoopAndTheReader(t *testing.T) {
	needNVDEC(t)
	path, want := h264(t, image.Pt(640, 360))
	r, err := File{Path: path, Loop: true}.Open(t.Context(), &pipeline.SourceEnv{OnGPU: true})
	if err != nil {
		t.Fatal(err)
	}
	held := make([]*frame.Frame, 24)
	for i := range held {
		if held[i], err = r.Read(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	device, err := toRGB.Spec().Device(true)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = device.Close() }()
	stream, err := device.NewStream()
	if err != nil {
		t.Fatal(err)
	}
	var pictures []rig.Picture
	for _, f := range held {
		defer f.Release()
		p := rig.NewPicture(f.Format)
		if err := stream.Copy(p.Frame(), f); err != nil || f.Memory != frame.DeviceMemory || f.Planes[0].Data != nil {
			t.Fatalf("copying from %s memory gave %v", f.Memory, err)
		}
		pictures = append(pictures, p)
	}
	if err := stream.Close(); err != nil {
		t.Fatal(err)
	}
	var got []byte
	for _, p := range pictures {
		got = append(got, slices.Concat(p.Planes...)...)
	}
	wantBytes(t, got, slices.Concat(want, want), 0)
}

func TestOnGPUChangesNothingForASoftwareDecoder(t *testing.T) {
	path, _ := h264(t, image.Pt(64, 48))
	s := GStreamer{Launch: "filesrc location=" + path + " ! h264parse ! openh264dec"}
	r, err := s.Open(t.Context(), &pipeline.SourceEnv{OnGPU: true})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = r.Close() }()
	got := each(t, r, 13, func(f *frame.Frame) {
		if f.Memory != frame.Host {
			t.Errorf("a frame is in %s memory", f.Memory)
		}
	})
	if len(got.shots) != 12 || got.info.Copies != 1 || len(got.info.Notes) != 1 {
		t.Errorf("%d frames: %+v", len(got.shots), got.info)
	}
}
