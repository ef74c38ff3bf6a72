package stages_test

import (
	"fmt"
	"image"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/output"
)

// BenchmarkPeek gives the median latency of 1080p NV12 to RGBA, while nobody looks and while
// somebody takes every frame of the RGBA that they can.
func BenchmarkPeek(b *testing.B) {
	for _, looking := range []bool{false, true} {
		b.Run(fmt.Sprint("looking=", looking), func(b *testing.B) {
			g := pipeline.New()
			cam := g.Add("cam", capture.Test{Size: image.Pt(1920, 1080), Format: frame.NV12, FPS: 30})
			g.Add("end", output.Discard{}, g.Add("rgba", cuda.Convert{Format: frame.RGBA}, cam))
			run := g.Start(b.Context(), pipeline.Options{})
			for run.Plan() == nil {
				time.Sleep(time.Millisecond)
			}
			for b.Loop() {
				if !looking {
					time.Sleep(time.Second / 30)
				} else if f, err := run.Peek(b.Context(), "rgba"); err != nil {
					b.Fatal(err)
				} else {
					f.Release()
				}
			}
			if run.Stop(); run.Wait() != nil {
				b.Fatal(run.Wait())
			}
			b.ReportMetric(1000*run.Stats().Stages["end"].Latency.P50, "µs-latency")
		})
	}
}
