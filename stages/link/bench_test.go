package link_test

import (
	"context"
	"fmt"
	"image"
	"io"
	"net"
	"os"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/link"
	"github.com/eglpipe/eglpipe/stages/output"
)

var paths = map[string]pipeline.Backend{"shm": pipeline.CPU, "eglstream": pipeline.CUDA}

func eachPath(b *testing.B, run func(b *testing.B, backend pipeline.Backend)) {
	for _, name := range []string{"shm", "eglstream"} {
		b.Run(name, func(b *testing.B) {
			if paths[name] == pipeline.CUDA {
				rig.NeedGPU(b)
			}
			run(b, paths[name])
		})
	}
}

// BenchmarkHandOver times a live NV12 frame from the end of its writer to the source of
// another process. The peers write the same bytes through a Unix socket, and one byte, which
// shows what waking a thread costs. That grows with the time that it has slept.
func BenchmarkHandOver(b *testing.B) {
	for _, fps := range []float64{200, 1000} {
		b.Run(fmt.Sprintf("%vfps/byte/socket", fps), func(b *testing.B) { benchmarkSocket(b, 1, fps) })
		for _, size := range []image.Point{{640, 480}, {3840, 2160}} {
			format := small
			format.Size = size
			b.Run(fmt.Sprintf("%vfps/%dp", fps, size.Y), func(b *testing.B) {
				eachPath(b, func(b *testing.B, backend pipeline.Backend) { benchmarkHandOver(b, backend, format, fps) })
				b.Run("socket", func(b *testing.B) { benchmarkSocket(b, format.Bytes(), fps) })
			})
		}
	}
}

func benchmarkHandOver(b *testing.B, backend pipeline.Backend, format frame.Format, fps float64) {
	pub, sub := roles(b, backend)
	pub.Formats, pub.FPS, pub.Stamp = []frame.Format{format}, fps, true
	spawn(b, pub.live())
	g := &pipeline.Graph{Backend: backend}
	g.Add("sink", output.Discard{}, g.Add("in", link.Subscribe{Socket: sub.Socket}))
	run := start(b, g)
	awaitFrames(b, run, "sink", 1)
	for b.Loop() {
		time.Sleep(time.Second)
	}
	latency := run.Stats().Stages["in"].Latency
	b.ReportMetric(latency.P50*1000, "p50-µs")
	b.ReportMetric(latency.P99*1000, "p99-µs")
}

func benchmarkSocket(b *testing.B, size int, fps float64) {
	listener := must(net.Listen("unix", socketPath(b)))(b)
	defer func() { ok(b, listener.Close()) }()
	to := must(net.Dial("unix", listener.Addr().String()))(b)
	defer func() { ok(b, to.Close()) }()
	from, arrived := must(listener.Accept())(b), make(chan time.Time)
	go func() {
		for pixels := make([]byte, size); ; arrived <- time.Now() {
			if _, err := io.ReadFull(from, pixels); err != nil {
				_ = from.Close()
				return
			}
		}
	}()
	var times []time.Duration
	pixels := make([]byte, size)
	for b.Loop() {
		for range 100 {
			time.Sleep(time.Duration(float64(time.Second) / fps))
			sent := time.Now()
			must(to.Write(pixels))(b)
			times = append(times, (<-arrived).Sub(sent))
		}
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2].Microseconds()), "p50-µs")
}

// BenchmarkRestart times from the start of a new process, after a kill, until frames flow.
func BenchmarkRestart(b *testing.B) {
	eachPath(b, func(b *testing.B, backend pipeline.Backend) {
		for _, victim := range []string{"publisher", "subscriber"} {
			b.Run(victim, func(b *testing.B) {
				pub, sub := roles(b, backend)
				pub = pub.live()
				restart := func() *child { c := spawn(b, sub); c.awaitFrames(1); return c }
				if victim == "publisher" {
					run := start(b, sub.subscriber(func(context.Context, *frame.Frame) error { return nil }))
					restart = func() *child { c := spawn(b, pub); awaitFrames(b, run, "sink", 1); return c }
				} else {
					start(b, pub.publisher())
				}
				var longest time.Duration
				for c := restart(); b.Loop(); {
					c.kill()
					time.Sleep(20 * time.Millisecond) // its last frames pass
					began := time.Now()
					c = restart()
					longest = max(longest, time.Since(began))
				}
				b.ReportMetric(float64(longest.Milliseconds()), "worst-ms")
			})
		}
	})
}

// BenchmarkKills reports what the survivor has gained. Run it with -benchtime 200x.
func BenchmarkKills(b *testing.B) {
	eachPath(b, func(b *testing.B, backend pipeline.Backend) {
		for _, victim := range []string{"publisher", "subscriber"} {
			b.Run(victim, func(b *testing.B) {
				round := duel(b, backend, victim, 5)
				for range 10 {
					round()
				}
				before := footprint(b)
				for b.Loop() {
					round()
				}
				for unit, after := range footprint(b) {
					b.ReportMetric(after-before[unit], unit)
				}
			})
		}
	})
}

func footprint(b *testing.B) map[string]float64 {
	time.Sleep(time.Second)
	debug.FreeOSMemory()
	fds, mappings := usage(b)
	var size, resident float64
	must(fmt.Sscan(string(must(os.ReadFile("/proc/self/statm"))(b)), &size, &resident))(b)
	found := map[string]float64{
		"fds": float64(fds), "mappings": float64(mappings), "RAM-MB": resident * float64(os.Getpagesize()) / 1e6,
		"threads": float64(len(must(os.ReadDir("/proc/self/task"))(b))),
	}
	if _, err := cuda.Start(); err == nil {
		found["GPU-MB"] = -float64(must(cuda.FreeBytes())(b)) / 1e6
	}
	return found
}
