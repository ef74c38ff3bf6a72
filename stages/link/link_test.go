package link_test

import (
	"context"
	"fmt"
	"image"
	"os"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/link"
)

func everyFormat() (formats []frame.Format) {
	for i, name := range frame.RGB.Choices() {
		f := frame.Format{Pixel: frame.Pixel(i), Size: image.Pt(33+i, 17+i)}
		switch {
		case name == "":
			continue
		case f.Pixel == frame.Tensor:
			f.Tensor = frame.TensorLayout{Channels: 3, DType: frame.Float16}
		case f.Pixel.IsYUV():
			f.Color = frame.Color{Matrix: frame.BT2020, Range: frame.LimitedRange}
		}
		formats = append(formats, f)
	}
	return formats
}

func expectAll(t *testing.T, w *watcher, pub role) {
	t.Helper()
	ok(t, outcome(t, w.Run))
	if len(w.frames) != pub.Frames {
		t.Fatalf("%d frames came, want %d", len(w.frames), pub.Frames)
	}
	for i, got := range w.frames {
		if expectPicture(t, got, pub.picture(i)); pub.index(got) != i {
			t.Fatalf("frame %d has the time %v", i, got.Time)
		}
	}
}

func TestAFileOfChangingFormatsArrivesWholeAndEnds(t *testing.T) {
	onEachPath(t, func(t *testing.T, pub, sub role) {
		pub.Formats, pub.Each = everyFormat(), 2
		pub.Frames = pub.Each * len(pub.Formats)
		w := watch(t, sub)
		spawn(t, pub).wait()
		expectAll(t, w, pub)
	})
}

func TestEachMemoryCrossesToEachKindOfSubscriber(t *testing.T) {
	rig.NeedGPU(t)
	for _, c := range []struct {
		sent    frame.Memory
		backend pipeline.Backend
		arrives frame.Memory
		copies  uint64 // by the publisher, besides the one that the plan shows
	}{
		{frame.DeviceMemory, pipeline.CUDA, frame.DeviceMemory, 0},
		{frame.DeviceMemory, pipeline.CPU, frame.Host, 30},
		{frame.ZeroCopy, pipeline.CPU, frame.Host, 0},
		{frame.Host, pipeline.CUDA, frame.ZeroCopy, 0},
		{frame.Managed, pipeline.CUDA, frame.ZeroCopy, 0},
	} {
		t.Run(fmt.Sprint(c.sent, " to ", c.backend), func(t *testing.T) {
			pub, sub := roles(t, pipeline.CUDA)
			pub.Memory, pub.Frames, sub.Backend = c.sent, 30, c.backend
			reader := must(link.Subscribe{Socket: sub.Socket}.Open(t.Context(), sourceEnv(t, c.backend)))(t)
			defer func() { ok(t, reader.Close()) }()
			run := start(t, pub.publisher())
			for i := range pub.Frames {
				f := read(t, reader)
				if f.Memory != c.arrives {
					t.Fatalf("it arrives in %s memory, want %s; %q", f.Memory, c.arrives, reader.Info().Notes)
				}
				expectPicture(t, fetch(t, f), pub.picture(i))
				f.Release()
			}
			ok(t, outcome(t, run))
			if e := run.Stats().Edges[0]; e.Copied != 30+c.copies {
				t.Errorf("%d copies, want %d", e.Copied, 30+c.copies)
			}
		})
	}
}

func TestFramesKeepTheirCaptureTimeAndGeometry(t *testing.T) {
	lens := &frame.Camera{
		Size: small.Size, K: frame.Matrix{{301.1, 0, 160.2}, {0, 299.7, 1.0 / 3}, {0, 0, 1}}, R: frame.Identity(),
		Lens: frame.Fisheye, D: [8]float64{-0.1, 1e-9}, Rectified: &frame.Camera{Size: small.Size, K: frame.Identity(), R: frame.Identity()},
	}
	pub, sub := roles(t, pipeline.CPU)
	pub.Frames, pub.View = 1, frame.View{
		SourceSize: image.Pt(1920, 1080), Camera: lens, Steps: []frame.Step{{Matrix: lens.K, Lens: lens}, {Matrix: frame.Identity()}},
		Mount: &frame.Mount{Rotation: frame.Identity(), Position: [3]float64{0.1, 0, -0.2}},
	}
	before := time.Now()
	c := spawn(t, pub)
	eventually(t, "the publisher has its frame", func() bool { return exists(sub.Socket) })
	time.Sleep(50 * time.Millisecond)
	after := time.Now()
	w := watch(t, sub)
	c.wait()
	expectAll(t, w, pub)
	if got := w.frames[0]; !reflect.DeepEqual(*got.View, pub.View) || got.Captured.Before(before) || got.Captured.After(after) {
		t.Errorf("captured %v into a wait of %v, with the view %+v", got.Captured.Sub(before), after.Sub(before), got.View)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestAFileWaitsForSeveralSubscribersAndForTheSlowest(t *testing.T) {
	onEachPath(t, func(t *testing.T, pub, sub role) {
		pub.Frames, pub.WaitFor = 60, new(3)
		c := spawn(t, pub)
		first, second, slow := watch(t, sub), watch(t, sub), 0
		third := start(t, sub.subscriber(func(_ context.Context, f *frame.Frame) error {
			time.Sleep(2 * time.Millisecond)
			if reflect.DeepEqual(rig.Snapshot(f).Planes, pub.picture(slow).Planes) {
				slow++
			}
			return nil
		}))
		c.wait()
		expectAll(t, first, pub)
		expectAll(t, second, pub)
		if ok(t, outcome(t, third)); slow != pub.Frames {
			t.Errorf("the slow one had %d right frames", slow)
		}
	})
}

func TestPlanningASubscriberTakesNoFrameFromAFile(t *testing.T) {
	onEachPath(t, func(t *testing.T, pub, sub role) {
		pub.Frames = 10
		c := spawn(t, pub)
		if p := must(sub.subscriber(rig.Collect(nil)).Plan(t.Context(), nil))(t); p.Stages[0].Format != small.String() {
			t.Errorf("the plan is for %s", p.Stages[0].Format)
		}
		w := watch(t, sub)
		c.wait()
		expectAll(t, w, pub)
	})
}

func TestSourcesAndKernelsWriteStraightIntoWhatIsPublished(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for _, scaled := range []bool{false, true} {
			_, sub := roles(t, b)
			g := &pipeline.Graph{Backend: b, Strict: true}
			last := g.Add("cam", capture.Test{Size: image.Pt(322, 240), Format: frame.RGB, Pattern: capture.Red, Frames: 20, Live: new(false)})
			want := frame.SharedMemory
			if scaled {
				if last = g.Add("small", cuda.Resize{Size: image.Pt(99, 77)}, last); b == pipeline.CUDA {
					want = frame.EGLStream
				}
			}
			g.Add("out", link.Publish{Socket: sub.Socket}, last)
			w := watch(t, sub)
			edges := rig.Run(t, g).Edges
			if e := edges[len(edges)-1]; e.Copies != 0 || e.Copied != 0 || e.Via != want {
				t.Errorf("%d copies planned and %d made, by %s: %s", e.Copies, e.Copied, e.Via, e.Note)
			}
			if ok(t, outcome(t, w.Run)); len(w.frames) != 20 {
				t.Fatalf("%d frames came", len(w.frames))
			}
			for pixel := range slices.Chunk(w.frames[19].Planes[0], 3) {
				if [3]byte(pixel) != [3]byte{255, 0, 0} {
					t.Fatalf("a pixel is %v, not red", pixel)
				}
			}
		}
	})
}

func TestPlansUseOnlyMemoryThatCanLeaveTheProcess(t *testing.T) {
	noStream := must2(pipeline.Board("desktop"))
	noStream.Lacks = map[frame.Via]string{frame.EGLStream: "no EGLStream"}
	for _, c := range []struct {
		machine  *pipeline.Machine
		ask      pipeline.Edge
		want     string
		fallback bool
	}{
		{must2(pipeline.Board("orin")), pipeline.Edge{}, "device eglstream 0", false},
		{must2(pipeline.Board("orin")), pipeline.Edge{Memory: frame.ZeroCopy}, "zero-copy shm 0", false},
		{must2(pipeline.Board("orin")), pipeline.Edge{Memory: frame.Host}, "host shm 1", false},
		{must2(pipeline.Board("orin")), pipeline.Edge{Memory: frame.Managed}, "host shm 1", true},
		{must2(pipeline.Board("orin")), pipeline.Edge{Via: frame.EGLImage}, "device eglstream 0", true},
		{must2(pipeline.Board("nano")), pipeline.Edge{Memory: frame.ZeroCopy}, "host shm 1", true},
		{must2(pipeline.Board("nano")), pipeline.Edge{Via: frame.EGLStream}, "device eglstream 0", false},
		{must2(pipeline.Board("orin")), pipeline.Edge{Queue: 52}, "device eglstream 0", false},
		{must2(pipeline.Board("orin")), pipeline.Edge{Queue: 53, Via: frame.EGLStream}, "host shm 1", true},
		{noStream, pipeline.Edge{}, "host shm 1", false},
		{noStream, pipeline.Edge{Memory: frame.DeviceMemory}, "host shm 1", true},
		{&pipeline.Machine{NoGPU: "none"}, pipeline.Edge{Via: frame.EGLStream}, "host shm 0", true},
	} {
		g := pipeline.New()
		g.Add("small", cuda.Resize{Size: image.Pt(64, 48)}, g.Add("cam", capture.Test{}))
		c.ask.Stage = "small"
		g.Add("out", link.Publish{Socket: "s"}, c.ask)
		p := must(g.Plan(t.Context(), c.machine))(t)
		if e := p.Edges[1]; fmt.Sprint(e.Memory, " ", e.Via, " ", e.Copies) != c.want || len(p.Fallbacks) > 0 != c.fallback {
			t.Errorf("%s with %+v: %+v, %q; want %s", c.machine.Name, c.ask, e, p.Fallbacks, c.want)
		}
	}
}

func must2[T any](v T, _ bool) T { return v }

func TestHowAPublisherEndsDecidesWhetherSubscribersDo(t *testing.T) {
	pub, sub := roles(t, pipeline.CPU)
	pub = pub.live()
	pub.WaitFor = new(1)
	w := watch(t, sub)
	following := pipeline.New()
	following.Add("sink", pipeline.Sink(func(context.Context, *frame.Frame) error { return nil }), following.Add("in", link.Subscribe{Socket: sub.Socket, Follow: true}))
	follower := start(t, following)

	interrupted := start(t, pub.publisher())
	w.awaitFrames(2)
	interrupted.Stop()
	ok(t, outcome(t, interrupted))

	timed := pub.publisher().Start(t.Context(), pipeline.Options{Duration: time.Second})
	w.awaitFrames(2)
	ok(t, outcome(t, timed))
	ok(t, outcome(t, w.Run))

	start(t, pub.publisher())
	awaitFrames(t, follower, "sink", 10)
}

func TestAPublisherThatWaitsCanBeStopped(t *testing.T) {
	for _, frozen := range []bool{false, true} {
		pub, sub := roles(t, pipeline.CPU)
		pub.Frames, sub.HangAt = 1000, 1
		run := start(t, pub.publisher())
		if awaitFrames(t, run, "cam", 1); frozen {
			spawn(t, sub).awaitFrames(1)
		}
		run.Stop()
		if ok(t, outcome(t, run)); exists(pub.Socket) {
			t.Error("the socket is left")
		}
	}
}

func TestTheSteadyStateAllocatesNothing(t *testing.T) {
	onEachPath(t, func(t *testing.T, pub, sub role) {
		const warm, counted = 100, 1000
		pub.Frames = warm + counted + 50
		var before, after runtime.MemStats
		run := start(t, sub.subscriber(func(_ context.Context, f *frame.Frame) error {
			switch f.Seq {
			case warm:
				runtime.ReadMemStats(&before)
			case warm + counted:
				runtime.ReadMemStats(&after)
			}
			return nil
		}))
		rig.Run(t, pub.publisher())
		if ok(t, outcome(t, run)); after.Mallocs-before.Mallocs > counted/10 {
			t.Errorf("%d allocations in %d frames", after.Mallocs-before.Mallocs, counted)
		}
	})
}

// spotter adds as many detections to a frame as its number, times a hundred, and to every third a tag and flow.
type spotter struct{}

func (spotter) Spec() pipeline.Spec { return pipeline.Spec{Type: "spotter"} }

func (spotter) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	spot := func(_ context.Context, _ []*frame.Frame, out *frame.Frame) error {
		for i := range 100 * int(out.Seq%5) {
			out.Results.Detections = append(out.Results.Detections, frame.Detection{Label: "é", Class: -i, Track: i, Score: 0.1, Box: frame.Box{1, 2, 3, float64(out.Seq)}})
		}
		if out.Seq%3 == 0 {
			out.Results.Tags = append(out.Results.Tags, frame.Tag{Family: "tag36h11", ID: int(out.Seq)})
			out.Results.Flow = frame.Flow{Valid: true, Shift: [2]float64{1, float64(out.Seq)}}
		}
		return nil
	}
	start := func(*pipeline.Env) (pipeline.Worker, error) { return pipeline.WorkerFunc(spot), nil }
	return pipeline.Contract{Access: pipeline.Untouched, Passes: true, Work: pipeline.WorkFunc(start)}, nil
}

func TestResultsCrossWithTheirFrames(t *testing.T) {
	onEachPath(t, func(t *testing.T, pub, sub role) {
		var sent []rig.Picture
		g := &pipeline.Graph{Backend: pub.Backend}
		cam := g.Add("cam", rig.Source{Pictures: []rig.Picture{pub.picture(0)}, Frames: 40})
		found := g.Add("spot", spotter{}, cam.In(pub.Memory))
		g.Add("out", link.Publish{Socket: pub.Socket}, found)
		g.Add("sent", rig.Collect(&sent), found)
		w := watch(t, sub)
		rig.Run(t, g)
		ok(t, outcome(t, w.Run))
		if !slices.EqualFunc(w.frames, sent, func(a, b rig.Picture) bool {
			return slices.Equal(a.Results.Detections, b.Results.Detections) && slices.Equal(a.Results.Tags, b.Results.Tags) && a.Results.Flow == b.Results.Flow
		}) {
			t.Errorf("the results of %d frames differ from those of the %d that were sent", len(w.frames), len(sent))
		}
		expectPicture(t, w.frames[39], pub.picture(0))
	})
}

func TestTheEndOfAStreamDoesNotWaitForTheRestOfItsRun(t *testing.T) {
	pub, sub := roles(t, pipeline.CPU)
	pub.Frames = 5
	g := pub.publisher()
	g.Add("endless", capture.Test{Size: image.Pt(16, 16)})
	start(t, g)
	expectAll(t, watch(t, sub), pub)
}
