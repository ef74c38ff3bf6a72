package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/bench"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// idle is a stage that does nothing, so that only the runtime's cost is left.
type idle struct{ sink bool }

func (s idle) Spec() pipeline.Spec { return pipeline.Spec{Type: "idle", Sink: s.sink} }

func (s idle) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	return pipeline.Contract{Format: in[0].Format, Work: pipeline.WorkFunc(func(*pipeline.Env) (pipeline.Worker, error) { return s, nil })}, nil
}

func (idle) Process(context.Context, []*frame.Frame, *frame.Frame) error { return nil }

func (idle) Close() error { return nil }

// idleChain runs b.N frames through stages that read each other over edges with this queue.
func idleChain(b *testing.B, stages, queue int) {
	g := pipeline.New()
	g.Add("s0", rig.Source{Pictures: []rig.Picture{rig.NewPicture(frame.Format{Pixel: frame.Gray8, Size: image.Pt(1, 1)})}, Frames: b.N})
	for i := range stages {
		g.Add(fmt.Sprint("s", i+1), idle{sink: i == stages-1}, pipeline.Edge{Stage: fmt.Sprint("s", i), Queue: queue})
	}
	b.ReportAllocs()
	rig.Run(b, g)
}

// BenchmarkStage includes a hundredth of the queue in front of the chain.
func BenchmarkStage(b *testing.B) {
	const stages = 100
	idleChain(b, stages, 0)
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/stages, "ns/stage")
}

// BenchmarkQueue passes frames from a goroutine to a locked thread, with room for two.
func BenchmarkQueue(b *testing.B) {
	b.Run("eglpipe", func(b *testing.B) { idleChain(b, 1, 2) })
	b.Run("channel", func(b *testing.B) {
		frames, f := make(chan *frame.Frame, 2), &frame.Frame{}
		var reader sync.WaitGroup
		reader.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			for range frames {
				continue
			}
		})
		for range b.N {
			frames <- f
		}
		close(frames)
		reader.Wait()
	})
}

// BenchmarkHandOver times one frame from a goroutine to a locked thread that is asleep.
func BenchmarkHandOver(b *testing.B) {
	b.Run("eglpipe", func(b *testing.B) {
		d, err := device.Open(false)
		must(b, err)
		job := bench.Job{From: frame.Format{Pixel: frame.Gray8, Size: image.Pt(1, 1)}}
		times, err := bench.Passage{Job: job, Memory: frame.Host, Frames: b.N, OneAtATime: true}.Run(b.Context(), d)
		must(b, errors.Join(err, d.Close()))
		b.ReportMetric(float64(bench.Median(times)), "ns/op")
	})
	b.Run("channel", func(b *testing.B) {
		sent, back, times := make(chan time.Time, 2), make(chan time.Duration, 1), make([]time.Duration, b.N)
		defer close(sent)
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			for at := range sent {
				back <- time.Since(at)
			}
		}()
		for i := range times {
			sent <- time.Now()
			times[i] = <-back
		}
		b.ReportMetric(float64(bench.Median(times)), "ns/op")
	})
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
