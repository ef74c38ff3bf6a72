package nats

import (
	"context"
	"image"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/natsd"
	"github.com/eglpipe/eglpipe/pipeline"
)

var vga = frame.Format{Pixel: frame.NV12, Size: image.Pt(640, 480), Color: bt709}

// answerRate is how many answered frames a second leave a join, with workers that wait 100 ms.
func answerRate(b *testing.B, source pipeline.Stage, workers int) float64 {
	s := Server{URL: natsd.StartJetStream(b, "").URL}
	ctx, cancel := context.WithCancel(b.Context())
	var runs []*pipeline.Run
	for range workers {
		runs = append(runs, worker(s, taking(100*time.Millisecond)).Start(ctx, pipeline.Options{}))
	}
	var answered atomic.Int64
	runs = append(runs, vehicle(s, source, 0, pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		answered.Add(int64(len(f.Results.Detections)))
		return nil
	})).Start(ctx, pipeline.Options{}))
	await(b, "answers", func() bool { return answered.Load() >= int64(10*workers) })
	before, start := answered.Load(), time.Now()
	time.Sleep(6 * time.Second)
	rate := float64(answered.Load()-before) / time.Since(start).Seconds()
	cancel()
	for _, r := range runs {
		<-r.Done()
	}
	return rate
}

func BenchmarkEightWorkersAgainstOne(b *testing.B) {
	for name, source := range map[string]pipeline.Stage{"live": camera(vga, 120), "file": file(vga, forEver)} {
		b.Run(name, func(b *testing.B) {
			var one, eight float64
			for b.Loop() {
				one, eight = answerRate(b, source, 1), answerRate(b, source, 8)
			}
			b.ReportMetric(one, "fps-1")
			b.ReportMetric(eight, "fps-8")
			b.ReportMetric(eight/one, "ratio")
		})
	}
}

// BenchmarkFlowAfterARestart runs from the start of a new server, a second after the old was
// killed, to the first new frame at a worker.
func BenchmarkFlowAfterARestart(b *testing.B) {
	for name, source := range map[string]pipeline.Stage{"live": camera(vga, 30), "file": file(vga, forEver)} {
		b.Run(name, func(b *testing.B) {
			server := natsd.StartJetStream(b, "")
			s := Server{URL: server.URL}
			var frames atomic.Int64
			start(b, row(source, Out{Server: s, Subject: "frames"}))
			start(b, row(In{Server: s, Subject: "frames", Group: "g"}, taking(10*time.Millisecond), pipeline.Sink(func(context.Context, *frame.Frame) error {
				frames.Add(1)
				return nil
			})))
			flow := func(more int64) {
				want := frames.Load() + more
				await(b, "frames", func() bool { return frames.Load() >= want })
			}
			var worst time.Duration
			for b.Loop() {
				flow(10)
				server.Kill()
				time.Sleep(time.Second)
				restarted := time.Now()
				server.Restart()
				flow(1)
				worst = max(worst, time.Since(restarted))
			}
			b.ReportMetric(worst.Seconds(), "worst-s")
		})
	}
}
