// Package study times the same kernels in device, zero-copy and managed memory, from the
// CPU writing their input to the CPU having read their result. It works on the goroutine
// that calls it.
package study

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/bench"
)

// rounds is how many are timed. One more comes first, to touch every page.
const rounds = 7

// Row is one kernel at one size in one kind of memory. Its times are medians.
type Row struct {
	Work   string       `json:"work"`  // "multiply" or "stream"
	Bytes  int          `json:"bytes"` // of each of the two inputs and the result
	Memory frame.Memory `json:"memory"`
	// Total includes the CPU's writing and reading, which is where managed pages come back
	// and where uncached memory is slow. GPU is the part between: copies, kernel and wait.
	Total time.Duration `json:"total_ns"`
	GPU   time.Duration `json:"gpu_ns"`
	// Copies are those of one round. Pages that the driver moves by itself are not among them.
	Copies      int `json:"copies"`
	CopiedBytes int `json:"copied_bytes"`
}

// Run gives a row for each size of a matrix multiply and for a streaming kernel, in each
// kind of memory that a GPU has. It fails if any result is wrong.
func Run(ctx context.Context, d frame.Device) ([]Row, error) {
	if !d.Abilities().CUDA {
		return nil, errors.New("the memory study needs a GPU")
	}
	var rows []Row
	for _, c := range []struct {
		work work
		side int
	}{{multiply, 64}, {multiply, 512}, {multiply, 1024}, {multiply, 2048}, {stream, 2048}} {
		more, err := compareMemories(ctx, d, c.work, c.side)
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

func compareMemories(ctx context.Context, d frame.Device, w work, side int) (rows []Row, _ error) {
	a, b, gpu := randomMatrix(side), randomMatrix(side), d.Abilities()
	for _, m := range []frame.Memory{frame.DeviceMemory, frame.ZeroCopy, frame.Managed} {
		if m == frame.ZeroCopy && !gpu.MapHost || m == frame.Managed && !gpu.Managed {
			continue
		}
		t := trial{work: w, side: side, memory: m}
		row, err := Row{}, t.open(d)
		if err == nil {
			row, err = t.measure(ctx, a, b)
		}
		if err := errors.Join(err, t.close()); err != nil {
			return nil, fmt.Errorf("%s of %dx%d in %s memory: %w", w.kernel.Name, side, side, m, err)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (t *trial) measure(ctx context.Context, a, b []float32) (row Row, err error) {
	var totals, onGPU []time.Duration
	c := make([]float32, len(a))
	for range 1 + rounds {
		if err := ctx.Err(); err != nil {
			return Row{}, err
		}
		a, b = b, a // so that the last round's result is wrong for this one
		if row, err = t.round(ctx, a, b, c); err != nil {
			return Row{}, err
		}
		if !t.work.correct(a, b, c, t.side) {
			return Row{}, errors.New("the result is wrong")
		}
		totals, onGPU = append(totals, row.Total), append(onGPU, row.GPU)
	}
	row.Total, row.GPU = bench.Median(totals[1:]), bench.Median(onGPU[1:])
	return row, nil
}
