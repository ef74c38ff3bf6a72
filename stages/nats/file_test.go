package nats

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/natsd"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

func stored(t *testing.T, url, stream string) jetstream.StreamState {
	js, err := jetstream.New(client(t, url))
	must(t, err)
	s, err := js.Stream(t.Context(), stream)
	must(t, err)
	return s.CachedInfo().State
}

func TestAFileArrivesWholeAtEachReceiverAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	s := Server{URL: natsd.StartJetStream(t, smallPayload).URL}
	for _, format := range []frame.Format{tiny, large} { // the second run must not take the first's end for its own
		var lone, member album
		finish(t,
			start(t, row(file(format, 20), Out{Server: s, Subject: "frames", WaitFor: new(2)})),
			start(t, row(In{Server: s, Subject: "frames"}, lone.sink())),
			start(t, row(In{Server: s, Subject: "frames", Group: "g"}, member.sink())))
		for _, got := range [][]rig.Picture{lone.all(), member.all()} {
			if checkPictures(t, got, format); len(got) != 20 {
				t.Fatalf("%d of 20 frames have come", len(got))
			}
			for i, p := range got {
				if want := time.Duration(i) * time.Second / 30; p.Origin.Seq != uint64(i) || p.Origin.Live || (p.Time-want).Abs() > time.Microsecond {
					t.Fatalf("frame %d is %+v", i, p.Meta)
				}
			}
		}
	}
	if frames, extras := stored(t, s.URL, framesStream), stored(t, s.URL, extrasStream); frames.Msgs != 0 || frames.Consumers != 0 || extras.Msgs != 1 {
		t.Errorf("%d frames, %d consumers and %d extras are left", frames.Msgs, frames.Consumers, extras.Msgs)
	}
}

func TestAFileWaitsForASlowReceiver(t *testing.T) {
	t.Parallel()
	s := Server{URL: natsd.StartJetStream(t, "").URL}
	var got album
	held, release := context.WithCancel(t.Context())
	defer release()
	sender := start(t, row(file(tiny, 200), Out{Server: s, Subject: "frames"}))
	receiver := start(t, row(In{Server: s, Subject: "frames"}, detector(func(context.Context, *frame.Frame) error { <-held.Done(); return nil }), got.sink()))
	await(t, "a full stream", func() bool { return sender.Stats().Stages["b"].Frames >= 127 })
	time.Sleep(200 * time.Millisecond)
	if sent := sender.Stats().Stages["b"].Frames; sent > 128 {
		t.Errorf("%d frames have been sent", sent)
	}
	release()
	if finish(t, sender, receiver); len(got.all()) != 200 {
		t.Errorf("%d of 200 frames have come", len(got.all()))
	}
}

func checkAnswered(t *testing.T, got []rig.Picture, format frame.Format, count int) {
	t.Helper()
	if len(got) != count {
		t.Fatalf("%d of %d frames have come", len(got), count)
	}
	for i, p := range got {
		want := frame.Detection{Stage: "b", Class: i, Score: float64(rig.Noise(format, byte(i%7)).Planes[0][0]) / 255}
		if d := p.Results.Detections; p.Seq != uint64(i) || len(d) != 1 || d[0] != want {
			t.Fatalf("in place %d is frame %d with %v", i, p.Seq, d)
		}
	}
}

// TestChildWorker is a process that hangs at its third frame, until it is killed.
func TestChildWorker(t *testing.T) {
	url := os.Getenv("EGLPIPE_TEST_WORKER")
	if url == "" {
		return
	}
	must(t, worker(Server{URL: url}, func(ctx context.Context, f *frame.Frame) error {
		if f.Seq == 2 {
			_ = os.Stdout.Close()
			pause(ctx, time.Minute)
		}
		return nil
	}).Run(t.Context()))
}

func TestAFileLosesNothingWhenWorkersDie(t *testing.T) {
	t.Parallel()
	s := Server{URL: natsd.StartJetStream(t, smallPayload).URL}
	var got album
	sender := start(t, vehicle(s, file(large, 50), 0, got.sink()))

	child := testkit.Self(t.Context(), "-test.run=^TestChildWorker$")
	child.Env = append(os.Environ(), "EGLPIPE_TEST_WORKER="+s.URL)
	out, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	_, _ = out.Read(make([]byte, 1)) // until it hangs
	must(t, child.Process.Kill())
	_ = child.Wait()

	broken := errors.New("broken")
	if err := result(t, start(t, worker(s, func(context.Context, *frame.Frame) error { return broken }))); !errors.Is(err, broken) {
		t.Fatal(err)
	}
	finish(t, start(t, worker(s, taking(time.Millisecond))), start(t, worker(s, taking(3*time.Millisecond))), sender)
	checkAnswered(t, got.all(), large, 50)
}

func TestAFileLosesNothingWhenTheServerRestarts(t *testing.T) {
	t.Parallel()
	server := natsd.StartJetStream(t, smallPayload)
	s := Server{URL: server.URL}
	var got album
	for _, subject := range []string{"x", "y.*", "z.>"} { // receivers that never get a frame
		start(t, row(In{Server: s, Subject: subject}, got.sink()))
	}
	sender, working := start(t, vehicle(s, file(large, 40), 0, got.sink())), start(t, worker(s, taking(30*time.Millisecond)))
	got.await(t, 20)
	server.Restart()
	finish(t, sender, working)
	checkAnswered(t, got.all(), large, 40)
}

func TestASlowWorkerKeepsItsFrame(t *testing.T) {
	t.Parallel()
	s := Server{URL: natsd.StartJetStream(t, "").URL}
	var calls atomic.Int32
	work := func(ctx context.Context, f *frame.Frame) error {
		if calls.Add(1); f.Origin.Seq == 0 {
			pause(ctx, ackWait+time.Second)
		}
		return nil
	}
	var got album
	start(t, worker(s, work))
	start(t, worker(s, work))
	if finish(t, start(t, vehicle(s, file(tiny, 5), 0, got.sink()))); calls.Load() != 5 {
		t.Errorf("5 frames have been worked on %d times", calls.Load())
	}
}

func TestAWorkerEndsThoughItsLastAnswerIsNoLongerWanted(t *testing.T) {
	t.Parallel()
	s := Server{URL: natsd.StartJetStream(t, "").URL}
	var got album
	sender := start(t, vehicle(s, file(tiny, 10), 0, got.sink()))
	// The first worker answers frame 0, and fails before the frame is done.
	g, broken := worker(s, taking(0)), errors.New("broken")
	hung, fail := context.WithCancel(t.Context())
	defer fail()
	g.Add("fails", pipeline.Sink(func(context.Context, *frame.Frame) error { <-hung.Done(); return broken }), pipeline.Edge{Stage: "a"})
	first := start(t, g)
	await(t, "an answer", func() bool { return len(got.all()) == 1 })
	second := start(t, worker(s, taking(0)))
	finish(t, sender)
	time.Sleep(rollCall)
	if fail(); !errors.Is(result(t, first), broken) {
		t.Fatal(first.Wait())
	}
	if finish(t, second); drops(second, "c", "no_receiver") != 1 {
		t.Errorf("%+v", second.Stats().Edges)
	}
}

func TestAFileNeedsJetStream(t *testing.T) {
	t.Parallel()
	err := result(t, start(t, row(file(tiny, 3), Out{Server: Server{URL: natsd.Start(t, "").URL}, Subject: "frames"})))
	if err == nil || !strings.Contains(err.Error(), "nats-server with -js") {
		t.Error(err)
	}
}

func TestAFileWithNoReceiverCanBeStopped(t *testing.T) {
	t.Parallel()
	var got album
	r := start(t, vehicle(Server{URL: natsd.StartJetStream(t, "").URL}, file(tiny, 100), 0, got.sink()))
	await(t, "a frame", func() bool { return r.Stats().Stages["cam"].Frames > 0 })
	r.Stop()
	if finish(t, r); drops(r, "out", "stopped") == 0 || drops(r, "join", "no_answer") != uint64(len(got.all())) {
		t.Errorf("%+v", r.Stats().Edges)
	}
}

func TestAPlanTakesNoFrameFromAGroup(t *testing.T) {
	t.Parallel()
	s := Server{URL: natsd.StartJetStream(t, "").URL}
	var got album
	g := row(In{Server: s, Subject: "frames", Group: "g"}, got.sink())
	first := g.Start(t.Context(), pipeline.Options{Frames: 1})
	finish(t, start(t, row(file(tiny, 10), Out{Server: s, Subject: "frames"})), first)
	_, err := g.Plan(t.Context(), nil)
	must(t, err)
	if finish(t, start(t, g)); len(got.all()) != 10 {
		t.Errorf("%d of 10 frames have come", len(got.all()))
	}
}

// Each frame is 1.5 s on its way, which is longer than a request for one lasts.
func TestAFileCrossesASlowLink(t *testing.T) {
	t.Parallel()
	server := natsd.StartJetStream(t, "")
	var got album
	finish(t,
		start(t, row(In{Server: Server{URL: slowLink(t, server.Address, large.Bytes()*2/3)}, Subject: "frames"}, got.sink())),
		start(t, row(file(large, 2), Out{Server: Server{URL: server.URL}, Subject: "frames"})))
	if checkPictures(t, got.all(), large); len(got.all()) < 2 {
		t.Errorf("%d of 2 frames have come", len(got.all()))
	}
}

func TestAFileWaitsOnceItsLastReceiverHasGone(t *testing.T) {
	t.Parallel()
	s := Server{URL: natsd.StartJetStream(t, "").URL}
	var first, second album
	sender := start(t, row(file(tiny, 200), Out{Server: s, Subject: "frames"}))
	finish(t, row(In{Server: s, Subject: "frames"}, first.sink()).Start(t.Context(), pipeline.Options{Frames: 1}))
	time.Sleep(rollCall) // in which a heedless sender would throw the rest away
	select {
	case <-sender.Done():
		t.Fatal("the sender has ended without a receiver:", sender.Wait())
	default:
	}
	finish(t, start(t, row(In{Server: s, Subject: "frames"}, second.sink())), sender)
	if got := second.all(); got[len(got)-1].Origin.Seq != 199 {
		t.Errorf("the last frame is %d", got[len(got)-1].Origin.Seq)
	}
}

func TestASenderThatFailsDoesNotSayThatItsFileHasEnded(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		second  frame.Format
		send    Content
		onError pipeline.OnError
	}{
		"a new format cannot be planned": {frame.Floats(tiny.Size), JPEG, pipeline.AutoOnError},
		"the run outlives a refusal":     {large, Raw, pipeline.DisableOnError},
	} {
		t.Run(name, func(t *testing.T) {
			s := Server{URL: natsd.StartJetStream(t, "").URL}
			js, err := jetstream.New(client(t, s.URL))
			must(t, err)
			streams, err := openStreams(t.Context(), js)
			must(t, err)
			config := streams.frames.CachedInfo().Config
			config.MaxMsgSize = 8192
			_, err = js.UpdateStream(t.Context(), config)
			must(t, err)

			var got album
			start(t, row(In{Server: s, Subject: "frames"}, got.sink()))
			g := pipeline.New()
			source := g.Add("file", rig.Source{Pictures: []rig.Picture{rig.NewPicture(tiny), rig.NewPicture(c.second)}})
			g.Add("out", Out{Server: s, Subject: "frames", Send: c.send}, source).OnError = c.onError
			g.Add("local", new(album).sink(), source)
			_ = result(t, start(t, g))
			if stored(t, s.URL, extrasStream).Msgs != 0 {
				t.Error("the end is marked")
			}
			await(t, "the first frame", func() bool { return len(got.all()) == 1 })
		})
	}
}
