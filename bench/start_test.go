package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/internal/bench"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
)

// BenchmarkStart times the pipectl on PATH from its start, through one frame, to its exit.
func BenchmarkStart(b *testing.B) {
	const text = "stages:\n  cam: {%s}\n  small: {type: resize, from: cam, size: 640x360}\n  end: {type: %s, from: small}\n"
	for _, backend := range []string{"cpu", "cuda"} {
		for _, ends := range [][2]string{{"test", "discard"}, {"test", "display"}, {"file", "discard"}} {
			b.Run(backend+"/"+ends[0]+"-"+ends[1], func(b *testing.B) {
				if backend == "cuda" {
					rig.NeedGPU(b)
				}
				source, path := "type: test, size: 1920x1080", filepath.Join(b.TempDir(), "start.yaml")
				if ends[0] == "file" {
					source = fmt.Sprintf("type: file, path: %q", testkit.Shared(b, "video/car-detection.mp4"))
				}
				must(b, os.WriteFile(path, fmt.Appendf(nil, text, source, ends[1]), 0o600))
				times := make([]time.Duration, 4)
				for i := range times {
					start := time.Now()
					testkit.Tool(b, "pipectl", "run", path, "--backend", backend, "--frames", "1")
					times[i] = time.Since(start)
				}
				b.ReportMetric(bench.Median(times[1:]).Seconds(), "s") // the first warms the caches
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}
