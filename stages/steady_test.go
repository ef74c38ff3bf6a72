package stages_test

import (
	"context"
	"image"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	operators "github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/display"
	"github.com/eglpipe/eglpipe/stages/output"
)

// usage is what the process holds.
type usage struct {
	residentKB, peakKB, threads, descriptors int
	allocations, gpuFree                     uint64
}

func measure(t testing.TB, b pipeline.Backend) (u usage) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		t.Error(err)
	}
	for line := range strings.Lines(string(status)) {
		fields := strings.Fields(line)
		if into := map[string]*int{"VmRSS:": &u.residentKB, "VmHWM:": &u.peakKB, "Threads:": &u.threads}[fields[0]]; into != nil {
			*into, _ = strconv.Atoi(fields[1])
		}
	}
	descriptors, _ := os.ReadDir("/proc/self/fd")
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	u.descriptors, u.allocations = len(descriptors), memory.Mallocs
	if b == pipeline.CUDA {
		u.gpuFree, _ = cuda.FreeBytes()
	}
	return u
}

// runSteadily runs a source, a resize and a fork, and calls at with the number of each frame.
func runSteadily(t testing.TB, b pipeline.Backend, size image.Point, last pipeline.Stage, frames int, at func(seq int)) {
	g := &pipeline.Graph{Backend: b}
	cam := g.Add("cam", capture.Test{Size: size, Format: frame.NV12, Frames: frames, Live: new(false)})
	small := g.Add("small", operators.Resize{Size: size.Mul(2).Div(3)}, cam)
	g.Add("last", last, small)
	g.Add("meter", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		at(int(f.Seq))
		return nil
	}), small)
	if got := rig.Run(t, g).Stages["last"].Frames; got != uint64(frames) {
		t.Fatalf("%d of %d frames arrived", got, frames)
	}
}

func TestNothingGrowsWithTheCollectorOff(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		const warm, frames = 5000, 100_000
		var before, after usage
		runSteadily(t, b, image.Pt(24, 12), output.Discard{}, warm+frames+100, func(seq int) {
			switch seq {
			case warm:
				before = measure(t, b)
			case warm + frames:
				after = measure(t, b)
			}
		})
		// Measuring allocates, and Go's scheduler may add a thread. 100 bytes a frame are 10 MB.
		if after.residentKB > before.residentKB+4096 || after.threads > before.threads+3 || after.descriptors > before.descriptors ||
			after.allocations > before.allocations+frames/100 || after.gpuFree+4<<20 < before.gpuFree {
			t.Errorf("from %+v to %+v", before, after)
		}
	})
}

// BenchmarkSteadyState times 1080p frames on their way to GL, after the first 20. Run one
// backend in a process, because peak-MB is the whole process's.
func BenchmarkSteadyState(b *testing.B) {
	for _, backend := range []pipeline.Backend{pipeline.CPU, pipeline.CUDA} {
		b.Run(backend.String(), func(b *testing.B) {
			if backend == pipeline.CUDA {
				rig.NeedGPU(b)
			}
			const warm = 20
			b.ReportAllocs()
			runSteadily(b, backend, image.Pt(1920, 1080), display.Display{Window: display.Never}, warm+b.N+warm, func(seq int) {
				switch seq {
				case warm:
					b.ResetTimer()
				case warm + b.N:
					b.StopTimer()
				}
			})
			b.ReportMetric(float64(measure(b, backend).peakKB)/1024, "peak-MB")
		})
	}
}
