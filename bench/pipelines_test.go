package main

import (
	"fmt"
	"image"
	"slices"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/bench"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/display"
	"github.com/eglpipe/eglpipe/stages/output"
)

// These benchmarks choose their own frame counts, so run them with -benchtime 1x.

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func gpuAndJob(b *testing.B, size image.Point) (frame.Device, bench.Job) {
	rig.NeedGPU(b)
	d, err := device.Open(true)
	must(b, err)
	b.Cleanup(func() { must(b, d.Close()) })
	job, err := bench.Reference(b.TempDir(), size, bench.Small)
	must(b, err)
	return d, job
}

// medians times passages in turns, and reports each one's median in microseconds.
func medians(b *testing.B, d frame.Device, passages map[string]bench.Passage) {
	all := map[string][]time.Duration{}
	for range 5 {
		for name, p := range passages {
			times, err := p.Run(b.Context(), d)
			must(b, err)
			all[name] = append(all[name], times...)
		}
	}
	for name, times := range all {
		b.ReportMetric(bench.Median(times).Seconds()*1e6, name+"-µs")
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkAutoAfterTune puts auto, before and after tuning, beside each fixed memory.
func BenchmarkAutoAfterTune(b *testing.B) {
	for _, name := range []string{"reference", "convert", "resize"} {
		b.Run(name, func(b *testing.B) {
			d, job := gpuAndJob(b, bench.HD)
			if other := map[string]pipeline.Operator{"convert": cuda.Convert{Format: frame.RGBA}, "resize": cuda.Resize{Size: image.Pt(320, 180)}}[name]; other != nil {
				job.Stages = []pipeline.Operator{other}
			}
			p := bench.Passage{Job: job, Memory: frame.ZeroCopy, Frames: 100, OneAtATime: true}
			passages := map[string]bench.Passage{"untuned": p}
			p.Tuning = &pipeline.Tuning{}
			must(b, p.With(d, func(g *pipeline.Graph) error { return g.Tune(b.Context(), func([]pipeline.Trial) {}) }, nil))
			for _, p.Edge.Memory = range []frame.Memory{frame.AutoMemory, frame.DeviceMemory, frame.ZeroCopy, frame.Managed} {
				passages[p.Edge.Memory.String()] = p
			}
			medians(b, d, passages)
		})
	}
}

// BenchmarkGraphs times rows of two to four launches, as one CUDA graph and one by one.
func BenchmarkGraphs(b *testing.B) {
	for stages := 2; stages <= 4; stages++ {
		b.Run(fmt.Sprint(stages), func(b *testing.B) {
			d, job := gpuAndJob(b, bench.HD)
			job.Stages = slices.Concat(job.Stages[:stages-1], job.Stages[3:])
			p := bench.Passage{Job: job, Memory: frame.DeviceMemory, NoFuse: true}
			must(b, p.With(d, func(g *pipeline.Graph) error {
				return g.Tune(b.Context(), func(trials []pipeline.Trial) {
					if trials[0].Option == "one CUDA graph" {
						b.ReportMetric(trials[0].Time.Seconds()*1e6, "graph-µs")
						b.ReportMetric(trials[1].Time.Seconds()*1e6, "separate-µs")
					}
				})
			}, nil))
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkSources runs the reference job behind more and more sources, at full speed.
func BenchmarkSources(b *testing.B) {
	for _, sources := range []int{1, 4, 16, 64} {
		b.Run(fmt.Sprint(sources), func(b *testing.B) {
			d, job := gpuAndJob(b, bench.HD)
			p := bench.Passage{Job: job, Memory: frame.ZeroCopy, Frames: 25600 / sources, Sources: sources}
			must(b, p.With(d, func(g *pipeline.Graph) error {
				before := processorTime(b)
				r := g.Start(b.Context(), pipeline.Options{})
				if err := r.Wait(); err != nil {
					return err
				}
				stats := r.Stats()
				frames := float64(stats.Stages["finish0"].Frames) * float64(sources)
				b.ReportMetric(stats.Seconds*1e6/frames, "µs/frame")
				b.ReportMetric((processorTime(b)-before).Seconds()*1e6/frames, "cpu-µs/frame")
				b.ReportMetric(frames*float64(job.From.Bytes())/stats.Seconds/1e9, "GB/s")
				b.ReportMetric(float64(r.Plan().PoolBytes)/float64(sources)/1e6, "pool-MB/source")
				b.ReportMetric(0, "ns/op")
				return nil
			}, nil))
		})
	}
}

// BenchmarkLive runs a 1080p30 source for five seconds, into the reference job or into GL.
func BenchmarkLive(b *testing.B) {
	for _, name := range []string{"tensor", "display-auto", "display-eglstream", "display-direct"} {
		b.Run(name, func(b *testing.B) {
			_, job := gpuAndJob(b, bench.HD)
			g := &pipeline.Graph{Backend: pipeline.CUDA, Strict: true}
			last := g.Add("cam", capture.Test{Size: bench.HD, FPS: 30, Pattern: capture.Black})
			if name == "tensor" {
				for i, stage := range job.Stages {
					last = g.Add(fmt.Sprint("stage", i), stage, last)
				}
				g.Add("end", output.Discard{}, last)
			} else {
				edge := pipeline.Edge{Stage: "cam"}
				must(b, edge.Via.UnmarshalText([]byte(name[len("display-"):])))
				g.Add("end", display.Display{Window: display.Never}, edge)
			}
			r := g.Start(b.Context(), pipeline.Options{})
			time.Sleep(time.Second)
			start, before := time.Now(), processorTime(b)
			time.Sleep(4 * time.Second)
			b.ReportMetric(100*(processorTime(b)-before).Seconds()/time.Since(start).Seconds(), "%core")
			r.Stop()
			must(b, r.Wait())
			b.ReportMetric(r.Stats().Stages["end"].Latency.P50*1e3, "latency-µs")
			b.ReportMetric(0, "ns/op")
		})
	}
}
