package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/bench"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

const (
	// cpuRounds is how often the two sides take turns, so that a busy spell slows both.
	cpuRounds = 9
	// rotatedBytes is how much a peer reads and writes before it uses a frame again.
	rotatedBytes = 128 << 20
)

// cpuTask is what a peer has to do. The two files hold a picture each, in the format From.
type cpuTask struct {
	From, To       frame.Format
	Smooth, Random string
}

// frames is how many frames a round goes through.
func (t cpuTask) frames() int { return max(rotatedBytes/(t.From.Bytes()+t.To.Bytes()), 2) }

// cpuPeer is another library, ready for one task.
type cpuPeer interface {
	// smooth returns its output for the smooth picture.
	smooth() ([]byte, error)
	// round returns its mean time for a random frame.
	round() (time.Duration, error)
	close() error
}

type cpuRival struct {
	name  string
	start func(cpuTask) (cpuPeer, error)
	bias  float64 // see [row]
}

type cpuContest struct {
	name   string
	job    bench.Job
	rivals []cpuRival
}

func cpuContests(dir string) (all []cpuContest, err error) {
	convert, gstreamer := cuda.Convert{Format: frame.RGB}, cpuRival{"GStreamer videoconvertscale", startGStreamer, gstBias}
	for _, from := range []image.Point{bench.HD, bench.UHD} {
		all = append(all, cpuContest{
			fmt.Sprintf("NV12 to RGB, %dx%d", from.X, from.Y), bench.Job{From: bench.NV12(from), Stages: []pipeline.Operator{convert}},
			[]cpuRival{openCVRival("OpenCV cvtColor", "convert"), gstreamer},
		})
		for _, to := range []image.Point{{640, 360}, {608, 352}} {
			reference, err := bench.Reference(dir, from, to)
			if err != nil {
				return nil, err
			}
			sizes := fmt.Sprintf("%dx%d to %dx%d", from.X, from.Y, to.X, to.Y)
			all = append(all, cpuContest{
				"convert and resize, " + sizes, bench.Job{From: bench.NV12(from), Stages: []pipeline.Operator{convert, cuda.Resize{Size: to}}},
				[]cpuRival{openCVRival("OpenCV cvtColor and resize", "resize"), gstreamer},
			}, cpuContest{
				"reference job, " + sizes, reference,
				[]cpuRival{openCVRival("OpenCV chain", "chain"), openCVRival("OpenCV at its best", "direct")},
			})
		}
	}
	return all, nil
}

func compareCPU(d frame.Device, dir string) ([]row, error) {
	contests, err := cpuContests(dir)
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, c := range contests {
		more, err := c.run(d, dir, cpuRounds)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

func (c cpuContest) run(d frame.Device, dir string, rounds int) (rows []row, err error) {
	ours, err := bench.NewTrial(d, c.job)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, ours.Close()) }()
	task := cpuTask{From: c.job.From, To: ours.To, Smooth: filepath.Join(dir, "smooth"), Random: filepath.Join(dir, "random")}
	smooth := bench.Smooth(task.From)
	want, err := ours.Apply(smooth)
	err = errors.Join(err, os.WriteFile(task.Smooth, smooth, 0o600), os.WriteFile(task.Random, bench.Random(task.From, 1), 0o600))
	if err != nil {
		return nil, err
	}
	for _, rival := range c.rivals {
		r := row{Device: fmt.Sprintf("CPU, %d cores", runtime.GOMAXPROCS(0)), Job: c.name, Peer: rival.name, Bias: rival.bias}
		peer, err := rival.start(task)
		if err == nil {
			err = errors.Join(r.race(ours, peer, want, rounds), peer.close())
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", rival.name, err)
		}
		rows = append(rows, r)
	}
	return rows, nil
}

// race fills in the row's measurements.
func (r *row) race(ours *bench.Trial, peer cpuPeer, want []byte, rounds int) error {
	got, err := peer.smooth()
	if err != nil {
		return err
	}
	if len(got) != len(want) {
		return fmt.Errorf("its output has %d bytes, and ours %d", len(got), len(want))
	}
	r.Difference = levelsApart(ours.To, got, want)
	us, them := make([]time.Duration, rounds), make([]time.Duration, rounds)
	for i := range rounds {
		if us[i], err = ours.Round(); err != nil {
			return err
		}
		if them[i], err = peer.round(); err != nil {
			return err
		}
	}
	r.Ours, r.Theirs = bench.Median(us), bench.Median(them)
	return nil
}

// levelsApart is the largest difference of two pictures of bytes, or of float32 from 0 to 1.
func levelsApart(f frame.Format, a, b []byte) (largest float64) {
	size, level := 1, func(p []byte) float64 { return float64(p[0]) }
	if f.Pixel == frame.Tensor {
		size, level = 4, func(p []byte) float64 { return 255 * float64(math.Float32frombits(binary.LittleEndian.Uint32(p))) }
	}
	for i := 0; i < len(a); i += size {
		largest = max(largest, math.Abs(level(a[i:])-level(b[i:])))
	}
	if math.IsNaN(largest) {
		return 255 // a NaN would pass every comparison with the tolerance
	}
	return largest
}
