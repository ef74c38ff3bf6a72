package nats

import (
	"context"
	"image"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/natsd"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

var (
	bt709 = frame.Color{Matrix: frame.BT709, Range: frame.LimitedRange}
	// large takes several messages on a server with smallPayload.
	large = frame.Format{Pixel: frame.NV12, Size: image.Pt(161, 121), Color: bt709}
)

const smallPayload = "max_payload: 8192"

// checkPictures compares received frames with the noise that was sent.
func checkPictures(t *testing.T, got []rig.Picture, format frame.Format) {
	t.Helper()
	sent := noise(format, 7)
	for i, p := range got {
		if p.Format != format || !reflect.DeepEqual(p.Planes, sent[p.Origin.Seq%7].Planes) {
			t.Fatalf("frame %d, as %s, is not what was sent", p.Origin.Seq, p.Format)
		}
		if i > 0 && p.Time <= got[i-1].Time {
			t.Fatalf("time goes from %v to %v", got[i-1].Time, p.Time)
		}
	}
}

func TestLiveFramesArriveWithTheirStampsAndResults(t *testing.T) {
	t.Parallel()
	s := Server{URL: natsd.Start(t, smallPayload).URL}
	for name, c := range map[string]struct {
		format frame.Format
		group  string
	}{"whole": {tiny, ""}, "pieces": {large, ""}, "group": {tiny, "g"}, "pieces-group": {large, "g"}, "floats": {frame.Floats(tiny.Size), ""}} {
		t.Run(name, func(t *testing.T) {
			var here, there album
			cam := camera(c.format, 100)
			cam.View.Mount = &frame.Mount{Rotation: frame.Identity(), Position: [3]float64{1, 2, 3}}
			g := row(cam, taking(0), Out{Server: s, Subject: name + ".cam"})
			g.Add("local", here.sink(), pipeline.Edge{Stage: "b", Queue: 100})
			sender := start(t, g)
			here.await(t, 3)
			receiver := start(t, row(In{Server: s, Subject: name + ".*", Group: c.group}, there.sink()))
			got := there.await(t, 5)
			sender.Stop()
			finish(t, sender)
			checkPictures(t, got, c.format)
			originals := map[uint64]rig.Picture{}
			for _, p := range here.all() {
				originals[p.Seq] = p
			}
			for _, p := range got {
				o, want := p.Origin, originals[p.Origin.Seq]
				if o.Source != "a" || !o.Live || o.Time != want.Time || o.Captured.UnixNano() != want.Captured.UnixNano() || !reflect.DeepEqual(p.Results.Detections, want.Results.Detections) {
					t.Errorf("%+v with %v was %+v with %v", o, p.Results.Detections, want.Meta, want.Results.Detections)
				}
				if p.Captured.Before(want.Captured) || p.Captured.After(time.Now()) || *p.View.Mount != *cam.View.Mount {
					t.Errorf("it was captured %v after its original, on %v", p.Captured.Sub(want.Captured), p.View.Mount)
				}
			}
			if stats := sender.Stats(); stats.Edges[1].Copies != 1 || stats.Edges[1].Copied == 0 || receiver.Stats().Stages["a"].Copies == 0 {
				t.Errorf("copies are hidden: %+v", stats.Edges)
			}
		})
	}
}

func TestAJPEGKeepsItsColour(t *testing.T) {
	t.Parallel()
	s := Server{URL: natsd.StartJetStream(t, "").URL}
	// Each is (32, 192, 64), by the equations of BT.709.
	for pixel, planes := range map[frame.Pixel][][]byte{
		frame.NV12: {{144}, {88, 63}}, frame.NV21: {{144}, {63, 88}}, frame.I420: {{144}, {88}, {63}},
		frame.YUY2: {{144, 88, 144, 63}}, frame.BGR: {{64, 192, 32}},
	} {
		format := frame.Format{Pixel: pixel, Size: tiny.Size}
		if pixel.IsYUV() {
			format.Color = bt709
		}
		p := rig.NewPicture(format)
		for i, plane := range p.Planes {
			for j := range plane {
				plane[j] = planes[i][j%len(planes[i])]
			}
		}
		var got album
		finish(t, start(t, row(In{Server: s, Subject: pixel.String()}, got.sink())),
			start(t, row(rig.Source{Pictures: []rig.Picture{p}, Pad: 5}, Out{Server: s, Subject: pixel.String(), Send: JPEG})))
		picture, err := got.all()[0].Frame().Image()
		must(t, err)
		for i, v := range picture.(*image.NRGBA).Pix {
			if d := int(v) - []int{32, 192, 64, 255}[i%4]; d < -4 || d > 4 {
				t.Fatalf("%s: byte %d is %d", pixel, i, v)
			}
		}
	}
}

func TestABusyWorkerIsGivenNoFrame(t *testing.T) {
	t.Parallel()
	s := Server{URL: natsd.Start(t, "").URL}
	var got album
	var stuck atomic.Bool
	sender := start(t, row(camera(tiny, 100), Out{Server: s, Subject: "frames"}))
	busy := start(t, worker(s, func(ctx context.Context, _ *frame.Frame) error {
		stuck.Store(true)
		<-ctx.Done()
		return ctx.Err()
	}))
	await(t, "the first worker", stuck.Load)
	before := drops(sender, "b", "no_receiver")
	await(t, "drops", func() bool { return drops(sender, "b", "no_receiver") > before+3 })
	start(t, row(In{Server: s, Subject: "frames", Group: "g"}, got.sink()))
	got.await(t, 20)
	if took := busy.Stats().Stages["a"].Frames; took != 1 {
		t.Errorf("the busy worker has taken %d frames", took)
	}
}

func TestAnAbsentOrFrozenServerStallsNothing(t *testing.T) {
	t.Parallel()
	server := natsd.Start(t, "")
	server.Kill()
	s := Server{URL: server.URL}
	var local, remote album
	g := row(camera(large, 100), Out{Server: s, Subject: "frames"})
	g.Add("local", local.sink(), pipeline.Edge{Stage: "a"})
	sender, receiver := start(t, g), start(t, row(In{Server: s, Subject: "frames"}, remote.sink()))
	await(t, "drops", func() bool { return drops(sender, "b", "link_down") > 3 })
	for range 2 {
		restarted := time.Now()
		server.Restart()
		await(t, "a new frame", func() bool { all := remote.await(t, 1); return all[len(all)-1].Origin.Captured.After(restarted) })
	}
	server.Freeze()
	await(t, "drops", func() bool { return drops(sender, "b", "link_slow") > 0 || drops(sender, "b", "link_down") > 100 })
	local.await(t, 10)
	sender.Stop()
	receiver.Stop()
	finish(t, sender, receiver)
}

// Each link carries a tenth of the frames. Without drops, the age would grow by 0.9 s a second.
func TestFramesStayFreshOnASlowLink(t *testing.T) {
	t.Parallel()
	for _, slow := range []string{"up", "down"} {
		t.Run(slow, func(t *testing.T) {
			t.Parallel()
			server := natsd.Start(t, "")
			up, down := Server{URL: server.URL}, Server{URL: slowLink(t, server.Address, 5*large.Bytes())}
			if slow == "up" {
				up, down = down, up
			}
			var got album
			receiver := start(t, row(In{Server: down, Subject: "frames"}, got.sink()))
			sender := start(t, row(camera(large, 50), Out{Server: up, Subject: "frames"}))
			// Buffered, the 25th frame to come would be about the 25th that was sent.
			if last := got.await(t, 25)[24]; last.Origin.Seq < 100 {
				t.Errorf("the 25th frame to come is number %d", last.Origin.Seq)
			}
			if *receiver.Stats().Stages["a"].DriverDropped == 0 || slow == "up" && drops(sender, "b", "link_slow") == 0 {
				t.Error("the drops are not counted")
			}
		})
	}
}

type standIn struct{ rig.Source }

type standInReader struct{ pipeline.Reader }

func (s standIn) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	r, err := s.Source.Open(ctx, env)
	return standInReader{r}, err
}

func (r standInReader) Info() pipeline.SourceInfo {
	info := r.Reader.Info()
	info.StandIn = true
	return info
}

// spy is a sink that reports each feed that it starts with.
type spy func(pipeline.Feed)

func (spy) Spec() pipeline.Spec { return pipeline.Spec{Type: "spy", Sink: true} }

func (s spy) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	return pipeline.Contract{Work: pipeline.WorkFunc(func(*pipeline.Env) (pipeline.Worker, error) {
		return pipeline.WorkerFunc(func(context.Context, []*frame.Frame, *frame.Frame) error {
			s(in[0])
			return nil
		}), nil
	})}, nil
}

func TestAStandInIsToldFromARealCameraOnTheSameSubject(t *testing.T) {
	t.Parallel()
	s := Server{URL: natsd.Start(t, "").URL}
	start(t, row(standIn{camera(large, 30)}, Out{Server: s, Subject: "results", Send: ResultsOnly}))
	start(t, row(camera(tiny, 30), Out{Server: s, Subject: "results", Send: ResultsOnly}))
	var made, taken atomic.Int32
	start(t, row(In{Server: s, Subject: "results"}, spy(func(f pipeline.Feed) {
		switch {
		case f.Format.Size != image.Pt(16, 16):
			t.Errorf("the placeholder is %s", f.Format)
		case f.StandIn && f.View.SourceSize == large.Size:
			made.Add(1)
		case !f.StandIn && f.View.SourceSize == tiny.Size:
			taken.Add(1)
		default:
			t.Errorf("%v with StandIn %v", f.View.SourceSize, f.StandIn)
		}
	})))
	await(t, "both", func() bool { return made.Load() > 3 && taken.Load() > 3 })
}
