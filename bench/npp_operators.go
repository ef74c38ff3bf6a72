package main

// #include "npp_job.h"
import "C"

import (
	"context"
	"errors"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/bench"
	"github.com/eglpipe/eglpipe/pipeline"
)

// nppOperators is npp_operators.cu.
type nppOperators struct{ *nppLibrary }

// openNPPOperators compiles the library, unless it is given one.
func openNPPOperators(dir, built string) (nppOperators, error) {
	if built != "" {
		library, err := loadNPP(built)
		return nppOperators{library}, err
	}
	library, err := buildNPP(dir, "npp_operators.cu", "-x", "c++", "-lnppial", "-lnppicc", "-lnppidei", "-lnppif", "-lnppig", "-lnppim", "-lnppist", "-lnppitc")
	return nppOperators{library}, err
}

func callNPP(function unsafe.Pointer, job *C.NppOperator) error {
	if text := C.npp_operator_call(function, job); text != nil {
		return errors.New(C.GoString(text))
	}
	return nil
}

func (n nppOperators) ways(t task, beside *bench.Trial) (ways []*side, done func() error, err error) {
	job := &C.NppOperator{
		width: C.int(t.Width), height: C.int(t.Height), bytes: C.int(t.Bytes),
		out_width: C.int(t.OutWidth), out_height: C.int(t.OutHeight),
		x: C.int(t.Keys.X), y: C.int(t.Keys.Y), radius: C.int(t.Keys.Radius), value: C.int(t.Keys.Value), offset: C.int(t.Keys.Offset),
		sigma: C.double(t.Keys.Sigma), matrix: *(*[3][3]C.double)(unsafe.Pointer(&t.Matrix)), stream: C.ulonglong(beside.Stream()),
	}
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&job.job)), len(job.job)-1), t.Job)
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&job.palette)), len(job.palette)), t.Palette)
	var trials []*bench.Trial
	done = func() (err error) {
		for _, trial := range trials {
			err = errors.Join(err, trial.Close())
		}
		return errors.Join(err, callNPP(n.close, job))
	}
	if err := callNPP(n.open, job); err != nil {
		return nil, nil, errors.Join(err, done())
	}
	for way := range job.way_count {
		trial := beside.Beside(pipeline.WorkerFunc(func(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
			from, to := in[0].Planes[0], out.Planes[0]
			job.way, job.from, job.from_pitch, job.to, job.to_pitch = way, C.ulonglong(from.Ptr), C.int(from.Pitch), C.ulonglong(to.Ptr), C.int(to.Pitch)
			return callNPP(n.run, job)
		}))
		trials, ways = append(trials, trial), append(ways, &side{name: C.GoString(&job.ways[way][0]), apply: trial.Apply, round: trial.Round})
	}
	return ways, done, nil
}
