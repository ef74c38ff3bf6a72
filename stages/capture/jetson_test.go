package capture

import (
	"context"
	"fmt"
	"image"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	operators "github.com/eglpipe/eglpipe/stages/cuda"
)

var (
	odd      = image.Pt(322, 242) // no row is whole words
	onTheGPU = &pipeline.SourceEnv{Holds: 6, OnGPU: true}
)

func surfaces(size image.Point, properties string) GStreamer {
	return GStreamer{Launch: fmt.Sprintf("surfacesrc num-buffers=30 %s ! video/x-raw(memory:NVMM),width=%d,height=%d,framerate=30/1", properties, size.X, size.Y)}
}

var layouts = []struct {
	properties, note string
	registered       int
}{
	{"layout=1", "block-linear", 8},
	{"layout=0", "pitch-linear", 8},
	{"layout=0 memory=2", "pitch-linear", 0},
}

// hold reads frames, keeping six, and checks each as it lets go: the last after the source has closed.
// The pictures repeat with the period.
func hold(t *testing.T, r pipeline.Reader, count, period int, memory frame.Memory) (format frame.Format, notes string) {
	t.Helper()
	var held []*frame.Frame
	var numbers []int
	letGo := func() {
		wantBytes(t, download(t, held[0]), drawn(held[0].Format.Size, numbers[0]), 0)
		held[0].Release()
		held, numbers = held[1:], numbers[1:]
	}
	for i := range count {
		if len(held) == 6 {
			letGo()
		}
		f, err := r.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if r.Info().Live { // which drops some
			i = int(download(t, f)[0])
		}
		if held, numbers, format = append(held, f), append(numbers, i%period), f.Format; f.Memory != memory {
			t.Fatalf("a frame is in %s memory, want %s: %+v", f.Memory, memory, r.Info())
		}
	}
	info := r.Info()
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	for len(held) > 0 {
		letGo()
	}
	return format, fmt.Sprintf("copies %d, scarce %t: %q, fallbacks %q", info.Copies, info.Scarce, info.Notes, info.Fallbacks)
}

func holdFrom(t *testing.T, s pipeline.Source, env *pipeline.SourceEnv, count int, memory frame.Memory) (frame.Format, string) {
	t.Helper()
	r, err := s.Open(t.Context(), env)
	if err != nil {
		t.Fatal(err)
	}
	return hold(t, r, count, 256, memory)
}

func TestJetsonWithoutAGPU(t *testing.T) {
	if !onStandIns(t, "soft") {
		return
	}
	t.Run("each buffer is registered once", importsEachLayout)
	t.Run("decoder", decodesIntoNVMM)
	t.Run("RAM", bringsNVMMIntoRAM)
	t.Run("camera", capturesFromArgus)
	t.Run("wrong keys", refusesWhatArgusLacks)
	t.Run("libcamera", capturesFromLibcamera)
	t.Run("probe", listsSensors)
	t.Run("the steady state allocates nothing", func(t *testing.T) {
		watch(t)
		r, err := surfaces(tiny, "").Open(t.Context(), onTheGPU)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = r.Close() }()
		read := func() {
			if f, err := r.Read(t.Context()); err != nil {
				t.Fatal(err)
			} else {
				f.Release()
			}
		}
		for range 9 {
			read()
		}
		if n := testing.AllocsPerRun(19, read); n > 0 {
			t.Errorf("%v allocations a frame", n)
		}
	})
}

func importsEachLayout(t *testing.T) {
	for _, l := range layouts {
		t.Run(l.properties, func(t *testing.T) {
			log := watch(t)
			format, notes := holdFrom(t, surfaces(odd, l.properties+" color=34"), onTheGPU, 30, frame.DeviceMemory)
			wantText(t, format.String()+notes, "nv12 322x242 bt709 full", "copies 0, scarce true", l.note, "fallbacks []")
			log.want(l.registered, "register")
		})
	}
}

func decodesIntoNVMM(t *testing.T) {
	path, decoded := h264(t, image.Pt(64, 48), image.Pt(96, 64))
	t.Run("through a change of size", func(t *testing.T) {
		log := watch(t)
		format, notes := holdFrom(t, File{Path: path}, onTheGPU, 24, frame.DeviceMemory)
		wantText(t, format.String()+notes, "96x64", "copies 0", "decoded by nvv4l2decoder", "block-linear")
		log.want(16, "register")
		log.want(1, "num-extra-surfaces=7", "bufapi-version=true")
	})
	t.Run("a change of size waits for the old frames", func(t *testing.T) {
		log := watch(t)
		r, err := File{Path: path}.Open(t.Context(), onTheGPU)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = r.Close() }()
		for i := range 13 {
			f, err := r.Read(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if i == 11 { // the last of the first size
				time.Sleep(30 * time.Millisecond)
				log.want(0, "reclaim")
			}
			f.Release()
		}
		log.want(1, "reclaim")
	})
	t.Run("round a loop", func(t *testing.T) {
		watch(t)
		r, err := File{Path: path, Loop: true}.Open(t.Context(), onTheGPU)
		if err != nil {
			t.Fatal(err)
		}
		hold(t, r, 60, 24, frame.DeviceMemory)
	})
	t.Run("the decoder outlasts its frames", func(t *testing.T) {
		log := watch(t)
		r, err := File{Path: path}.Open(t.Context(), onTheGPU)
		if err != nil {
			t.Fatal(err)
		}
		f, err := r.Read(t.Context())
		if err != nil || r.Close() != nil {
			t.Fatal(err)
		}
		log.want(0, "stop")
		f.Release()
		log.want(1, "stop")
	})
	t.Run("software takes what it refuses", func(t *testing.T) {
		watch(t)
		t.Setenv("JETSON_UNDECODABLE", "1")
		r, err := File{Path: path}.Open(t.Context(), onTheGPU)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = r.Close() }()
		got := each(t, r, 25, func(*frame.Frame) {})
		wantBytes(t, got.shots[0].pixels[:64*48], decoded[:64*48], 0)
		wantText(t, fmt.Sprint(len(got.shots), got.info.Notes, got.info.Fallbacks), "24 [decoded by openh264dec", "through RAM")
	})
	for _, decoder := range []string{"h264parse ! nvv4l2decoder", "decodebin"} {
		t.Run(decoder, func(t *testing.T) {
			watch(t)
			s := GStreamer{Launch: "filesrc location=" + path + " ! " + decoder}
			holdFrom(t, s, onTheGPU, 12, frame.DeviceMemory)
			_, notes := holdFrom(t, s, &pipeline.SourceEnv{}, 12, frame.Host)
			wantText(t, notes, "copies 1", "nvvidconv copies")
		})
	}
}

func bringsNVMMIntoRAM(t *testing.T) {
	log := watch(t)
	format, notes := holdFrom(t, Camera{Device: "csi:0"}, &pipeline.SourceEnv{}, 8, frame.Host)
	wantText(t, format.String()+notes, "nv12 1280x720 bt601 limited", "copies 3", "nvvidconv copies", "fallbacks []")
	_, notes = holdFrom(t, GStreamer{Launch: surfaces(odd, "").Launch + " ! nvvidconv"}, onTheGPU, 8, frame.Host)
	wantText(t, notes, "copies 0", "fallbacks []")
	_, notes = holdFrom(t, surfaces(odd, "memory=6"), onTheGPU, 30, frame.Host)
	wantText(t, notes, "through RAM", "memType 6")
	t.Setenv("JETSON_FORWARDED", "1")
	_, notes = holdFrom(t, Camera{Device: "csi:0", Size: odd}, onTheGPU, 8, frame.Host)
	wantText(t, notes, "through RAM", "unset DISPLAY")
	log.want(0, "register")

	r, err := GStreamer{Launch: surfaces(odd, "").Launch + " ! taginject tags=image-orientation=rotate-90"}.Open(t.Context(), onTheGPU)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = r.Close() }()
	if got := next(t, r); got.Size != image.Pt(odd.Y, odd.X) || got.pixels[odd.Y-1] != 0 {
		t.Errorf("a turned picture is %s, with %d at the top right", got.Format, got.pixels[odd.Y-1])
	}
}

func TestJetsonOnTheGPU(t *testing.T) {
	if !onStandIns(t, "gpu") {
		return
	}
	t.Run("each buffer is registered once", importsEachLayout)
	t.Run("camera", capturesFromArgus)
	for _, size := range []image.Point{odd, {321, 241}, {1280, 720}} {
		for _, kernel := range []pipeline.Stage{toRGB, operators.Resize{Size: image.Pt(200, 150)}} {
			want := through(t, pipeline.CPU, surfaces(size, ""), frame.AutoMemory, kernel).pixels
			for _, l := range layouts {
				t.Run(fmt.Sprint(size, kernel.Spec().Type, l.properties), func(t *testing.T) {
					log := watch(t)
					got := through(t, pipeline.CUDA, surfaces(size, l.properties), frame.AutoMemory, kernel)
					got.want(t, frame.DeviceMemory, 0, l.note)
					wantBytes(t, got.pixels, want, 1)
					log.want(l.registered, "map")
				})
			}
		}
	}
	t.Run("other readers get a shown copy", copiesArraysForOtherReaders)
	t.Run("a long queue gets images of its own", func(t *testing.T) {
		watch(t)
		source := surfaces(image.Pt(320, 242), "")
		var got []byte
		g := &pipeline.Graph{Backend: pipeline.CUDA}
		g.Add("cam", source)
		g.Add("out", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
			got = append(got, snap(f).pixels...)
			return nil
		}), g.Add("kernel", toRGB, pipeline.Edge{Stage: "cam", Via: frame.EGLImage, Queue: 12}))
		if e := rig.Run(t, g).Edges[0]; e.Via != frame.EGLImage || e.Copied != 30 {
			t.Errorf("got %+v", e)
		}
		wantBytes(t, got, through(t, pipeline.CPU, source, frame.AutoMemory, toRGB).pixels, 1)
	})
}

func TestJetsonLumaThroughARealEGLImage(t *testing.T) {
	if !onStandIns(t, "gpu") {
		return
	}
	t.Setenv("JETSON_REAL_LUMA", "1")
	importsEachLayout(t)
	source := surfaces(odd, "")
	got := through(t, pipeline.CUDA, source, frame.AutoMemory, toRGB)
	got.want(t, frame.DeviceMemory, 0, "block-linear")
	wantBytes(t, got.pixels, through(t, pipeline.CPU, source, frame.AutoMemory, toRGB).pixels, 1)
}

func copiesArraysForOtherReaders(t *testing.T) {
	var want []byte
	for i := range 30 {
		want = append(want, drawn(odd, i)...)
	}
	for name, edge := range map[string]func(*pipeline.Node) pipeline.Input{
		"the CPU":  func(n *pipeline.Node) pipeline.Input { return n },
		"managed":  func(n *pipeline.Node) pipeline.Input { return n.In(pipeline.Managed) },
		"pointers": func(n *pipeline.Node) pipeline.Input { return n.In(pipeline.DeviceMemory) },
	} {
		t.Run(name, func(t *testing.T) {
			watch(t)
			var got []byte
			g := &pipeline.Graph{Backend: pipeline.CUDA}
			cam := g.Add("cam", surfaces(odd, ""))
			g.Add("out", pipeline.Sink(func(ctx context.Context, f *frame.Frame) error {
				if f.Planes[0].Array != 0 {
					t.Error("a sink was given an array")
				}
				if f.Memory != frame.DeviceMemory {
					got = append(got, snap(f).pixels...)
					return nil
				}
				err := cuda.Stream(pipeline.StreamOf(ctx).Handle()).Sync()
				got = append(got, download(t, f)...)
				return err
			}), edge(cam))
			g.Add("beside", pipeline.Sink(func(context.Context, *frame.Frame) error { return nil }), g.Add("kernel", toRGB, cam))
			if e := rig.Run(t, g).Edges[0]; e.To != "out" || e.Copies != 1 || e.Copied != 30 {
				t.Errorf("got %+v", e)
			}
			wantBytes(t, got, want, 0)
		})
	}
}
