package nats

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/natsd"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Two vehicles share the workers and both subjects, and give their cameras the same name.
func TestAJoinKeepsTheOrderAndTakesOnlyItsOwnAnswers(t *testing.T) {
	t.Parallel()
	s := Server{URL: natsd.Start(t, "").URL}
	for i := range 6 {
		start(t, worker(s, taking(time.Duration(i)*10*time.Millisecond)))
	}
	var albums [2]album
	for i := range albums {
		cam := camera(tiny, 30)
		for _, p := range cam.Pictures {
			p.Planes[0][0] = byte(255 * i)
		}
		start(t, vehicle(s, cam, 300*time.Millisecond, albums[i].sink()))
	}
	for i := range albums {
		await(t, "answers", func() bool {
			answered, got := 0, albums[i].all()
			for j, p := range got {
				if j > 0 && p.Seq <= got[j-1].Seq {
					t.Fatalf("frame %d follows %d", p.Seq, got[j-1].Seq)
				}
				for _, d := range p.Results.Detections {
					if answered++; d.Class != int(p.Seq) || d.Score != float64(i) {
						t.Fatalf("frame %d of vehicle %d has %+v", p.Seq, i, d)
					}
				}
			}
			return answered > 20
		})
	}
}

func TestAFrameGoesOnAtItsDeadlineAndALateAnswerIsCounted(t *testing.T) {
	t.Parallel()
	s := Server{URL: natsd.Start(t, "").URL}
	const deadline = 50 * time.Millisecond
	start(t, worker(s, taking(10*deadline)))
	r := start(t, vehicle(s, camera(tiny, 50), deadline, pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		if age := time.Since(f.Captured); age < deadline {
			t.Errorf("frame %d has waited only %v", f.Seq, age)
		}
		return nil
	})))
	await(t, "late answers", func() bool { return drops(r, "join", "late_answer") > 0 && drops(r, "join", "no_answer") > 5 })
	must(t, client(t, s.URL).Publish("answers", []byte("hello")))
	await(t, "a bad answer", func() bool { return drops(r, "join", "bad_answer") == 1 })
}

func TestFramesBehindASlowAnswerDoNotLeaveInABurst(t *testing.T) {
	w := &joiner{deadline: time.Minute, timer: time.NewTimer(0)}
	start := time.Now()
	for i := range 5 {
		must(t, w.pace(t.Context(), start.Add(time.Duration(i-10)*20*time.Millisecond)))
	}
	if took := time.Since(start); took < 60*time.Millisecond {
		t.Errorf("frames of 80 ms have left in %v", took)
	}
}

func TestAFloodOfOtherAnswersPushesOutNoneThatIsAwaited(t *testing.T) {
	a := &answers{receiver: &receiver{link: &link{log: slog.New(slog.DiscardHandler)}}, early: map[identity]answer{}, current: identity{"cam", 100, 5000}}
	awaited, random := identity{"cam", 101, 5001}, rand.New(rand.NewPCG(1, 2))
	a.put(awaited, answer{})
	for range 3 * maxAnswers {
		a.put(identity{[]string{"cam", "other"}[random.IntN(2)], random.Uint64N(5000), random.Int64N(10000)}, answer{bytes: random.IntN(1 << 19)})
	}
	if len(a.early) > maxAnswers || a.bytes > maxAnswerBytes || !a.take(awaited, new(frame.Results), false) {
		t.Errorf("%d answers of %d bytes are kept", len(a.early), a.bytes)
	}
}
