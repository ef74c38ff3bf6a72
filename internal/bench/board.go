package bench

import (
	"context"
	"errors"
	"fmt"
	"image"
	"os"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// Small is the reference job's usual output.
var Small = image.Pt(640, 360)

// Report is what [Board] measures.
type Report struct {
	Device        string  `json:"device"`
	CopyBandwidth float64 `json:"copy_bytes_per_second"`
	Reference     []Row   `json:"reference"`
	Operators     []Row   `json:"operators"`
}

// Row is one measurement.
type Row struct {
	Name   string        `json:"name"`
	Median time.Duration `json:"median_ns"`
	P99    time.Duration `json:"p99_ns,omitzero"`
	Bytes  int           `json:"bytes,omitzero"` // that must be read and written
}

// Board measures a device, with the operators among some types of stage. It calls progress with the name of each part.
func Board(ctx context.Context, d frame.Device, types []pipeline.Stage, progress func(string)) (_ *Report, err error) {
	dir, err := os.MkdirTemp("", "eglpipe-bench")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	r := &Report{Device: d.Abilities().Name}
	progress("copies")
	if r.CopyBandwidth, err = CopyBandwidth(d); err != nil {
		return nil, err
	}
	progress("the reference job")
	for _, size := range []image.Point{HD, UHD} {
		if err := r.addReference(ctx, d, dir, size); err != nil {
			return nil, err
		}
	}
	progress("the operators")
	if err := r.addOperators(ctx, d, dir); err != nil {
		return nil, err
	}
	return r, r.addCases(ctx, d, types)
}

func (r *Report) addCases(ctx context.Context, d frame.Device, types []pipeline.Stage) error {
	cases, err := Cases()
	if err != nil {
		return err
	}
	for _, c := range cases {
		t, err := c.Trial(d, types)
		if errors.Is(err, ErrAbsent) {
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		median, err := t.medianOf(caseRounds)
		if err := errors.Join(err, t.Close(), ctx.Err()); err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		r.Operators = append(r.Operators, Row{Name: c.Name, Median: median, Bytes: c.Bytes(t.To)})
	}
	return nil
}

func (r *Report) addReference(ctx context.Context, d frame.Device, dir string, size image.Point) error {
	job, err := Reference(dir, size, Small)
	if err != nil {
		return err
	}
	median, _, err := Time(d, job)
	if err != nil {
		return err
	}
	add := func(name string, times []time.Duration) {
		row := Row{Name: fmt.Sprintf("%dx%d, %s", size.X, size.Y, name), Median: Median(times)}
		if len(times) >= 100 {
			row.P99 = times[len(times)*99/100]
		}
		r.Reference = append(r.Reference, row)
	}
	add("the kernel", []time.Duration{median})

	// A slow board gets fewer frames, so that each row takes a second or two.
	frames := int(min(max(2*time.Second/(median+15*time.Microsecond), 100), 100_000))
	gpu := d.Abilities()
	passages := []Passage{{Job: job, Memory: frame.Host, Frames: frames}}
	names := []string{"queue to result"}
	if gpu.CUDA {
		passages[0].Memory = frame.DeviceMemory
	}
	if gpu.MapHost {
		pinned := Passage{Job: job, Memory: frame.ZeroCopy, Frames: min(frames, 2000), OneAtATime: true}
		passages, names = append(passages, pinned), append(names, "pinned frame to result")
	}
	for i, p := range passages {
		times, err := p.Run(ctx, d)
		if err != nil {
			return err
		}
		add(names[i], times)
	}
	if gpu.MapHost {
		times, err := PinnedCopy(ctx, d, job.From, min(frames, 2000))
		if err != nil {
			return err
		}
		add("its bare copy to the GPU", times)
	}
	return nil
}

func (r *Report) addOperators(ctx context.Context, d frame.Device, dir string) error {
	undistort, err := Undistort(dir, UHD)
	if err != nil {
		return err
	}
	nv12, rgba := NV12(UHD), frame.Format{Pixel: frame.RGBA, Size: UHD}
	for _, c := range []struct {
		name  string
		from  frame.Format
		stage pipeline.Operator
	}{
		{"convert nv12 to rgba", nv12, cuda.Convert{Format: frame.RGBA}},
		{"convert nv12 to rgb", nv12, cuda.Convert{Format: frame.RGB}},
		{"resize nv12 to 1080p", nv12, cuda.Resize{Size: HD}},
		{"resize rgba to 1080p", rgba, cuda.Resize{Size: HD}},
		{"undistort nv12", nv12, undistort},
		{"undistort rgba", rgba, undistort},
		{"tensor nv12 to 1080p float32", nv12, cuda.Tensor{Size: HD}},
	} {
		median, bytes, err := Time(d, Job{c.from, []pipeline.Operator{c.stage}})
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		r.Operators = append(r.Operators, Row{Name: c.name, Median: median, Bytes: bytes})
	}
	return nil
}
