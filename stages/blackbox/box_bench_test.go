package blackbox_test

import (
	"context"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// footage is ten frames of a real scene in 720p NV12. Its video has lost the sensor's noise, so luma
// gets some back, with a deviation of 2 levels.
func footage(b *testing.B) (s rig.Source) {
	f, random := boxFormat(frame.NV12, 1280, 720), rand.New(rand.NewPCG(1, 2))
	raw := testkit.Tool(b, "ffmpeg", "-v", "error", "-ss", "6", "-i", testkit.Shared(b, "video/car-detection.mp4"),
		"-frames:v", "10", "-s", "1280x720", "-pix_fmt", "nv12", "-f", "rawvideo", "-")
	for data := range slices.Chunk(raw, f.Bytes()) {
		luma := data[:1280*720]
		for i, y := range luma {
			luma[i] = byte(min(max(float64(y)+2*random.NormFloat64()+0.5, 0), 255))
		}
		s.Pictures = append(s.Pictures, rig.Picture{Format: f, Planes: [][]byte{luma, data[len(luma):]}})
	}
	return s
}

type boxSetting struct {
	name string
	blackbox.Blackbox
}

var boxSettings = []boxSetting{
	{"none", blackbox.Blackbox{}},
	{"lz4", blackbox.Blackbox{Compression: blackbox.LZ4}},
	{"zstd", blackbox.Blackbox{Compression: blackbox.Zstd}},
	{"jpeg", blackbox.Blackbox{Codec: blackbox.JPEG}},
	{"ring", blackbox.Blackbox{Before: new(time.Second / 2)}},
}

// BenchmarkBoxRate records a file of 720p as fast as it can, and waits until that is on the disk.
func BenchmarkBoxRate(b *testing.B) {
	source := footage(b)
	source.Frames = 100
	for _, s := range boxSettings[:4] {
		b.Run(s.name, func(b *testing.B) {
			h := newHangar(b)
			s.Path = h.path("a.mcap")
			for b.Loop() {
				rig.Run(b, boxGraph(source, s.Blackbox))
				info, err := os.Stat(s.Path)
				h.must(err)
				h.must(os.Remove(s.Path))
				b.ReportMetric(100*float64(info.Size())/float64(source.Frames*source.Pictures[0].Format.Bytes()), "%-of-raw")
			}
			b.ReportMetric(float64(b.N*source.Frames)/b.Elapsed().Seconds(), "fps")
		})
	}
}

// BenchmarkBoxLatency times a branch that resizes a 720p30 camera, in turns of a second without and
// with a black box on that camera. The control has none in either turn, which shows the noise.
func BenchmarkBoxLatency(b *testing.B) {
	source := footage(b)
	source.Frames, source.Live, source.Scarce = 30, true, true
	for _, s := range append(boxSettings, boxSetting{name: "control"}) {
		b.Run(s.name, func(b *testing.B) {
			var ages [2][]time.Duration
			var dropped uint64
			for b.Loop() {
				for boxes := range ages {
					g, h := pipeline.New(), newHangar(b)
					cam := g.Add("cam", source)
					small := g.Add("small", cuda.Resize{Size: source.Pictures[0].Format.Size.Div(2)}, cam)
					g.Add("end", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
						ages[boxes] = append(ages[boxes], time.Since(f.Captured))
						return nil
					}), small)
					if s.Path = h.path("a.mcap"); boxes == 1 && s.name != "control" {
						g.Add("box", s.Blackbox, cam)
					}
					for _, e := range rig.Run(b, g).Edges {
						dropped += e.Dropped
					}
					h.must(os.RemoveAll(h.folder))
				}
			}
			for name, share := range map[string]float64{"p50": 0.5, "p99": 0.99} {
				at := func(list []time.Duration) float64 {
					return slices.Sorted(slices.Values(list))[int(share*float64(len(list)))].Seconds() * 1e3
				}
				b.ReportMetric(at(ages[0]), "ms-alone-"+name)
				b.ReportMetric(100*(at(ages[1])/at(ages[0])-1), "%-more-"+name)
			}
			b.ReportMetric(float64(dropped), "dropped")
		})
	}
}

// BenchmarkBoxMemory compares the live heap after 300 frames of 720p, a chunk each, with that after 3000.
// The file takes 4 GB.
func BenchmarkBoxMemory(b *testing.B) {
	source := footage(b)
	source.Frames = 3001
	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc) / 1e6
	}
	for b.Loop() {
		g, h := pipeline.New(), newHangar(b)
		var start float64
		marks := g.Add("marks", spotter(func(f *frame.Frame) {
			switch f.Seq {
			case 0:
				start = heap()
			case 300:
				b.ReportMetric(heap()-start, "MB-at-300")
			case 3000:
				b.ReportMetric(heap()-start, "MB-at-3000")
			}
		}), g.Add("cam", source))
		g.Add("box", blackbox.Blackbox{Path: h.path("a.mcap")}, marks)
		rig.Run(b, g)
		h.must(os.RemoveAll(h.folder))
	}
}

// BenchmarkBoxKill kills a recording at random moments. The loss runs from the last frame that
// @mcap/core reads to the camera's last.
func BenchmarkBoxKill(b *testing.B) {
	random := rand.New(rand.NewPCG(3, 4))
	var worst time.Duration
	for b.Loop() {
		h := newHangar(b)
		taken, _ := h.killBox(1e6, 50, time.Duration(random.Int64N(int64(time.Second))))
		worst = max(worst, taken[len(taken)-1].Sub(taken[len(h.judge()[0].on("/eyes/frame"))-1]))
	}
	b.ReportMetric(worst.Seconds()*1e3, "ms-lost-max")
}
