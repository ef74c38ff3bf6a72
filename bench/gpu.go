package main

import (
	"errors"
	"fmt"
	"image"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/bench"
	"github.com/eglpipe/eglpipe/pipeline"
)

// gpuRounds is how many turns each side has.
const gpuRounds = 15

// compareGPU runs the reference job beside NPP: as a chain of five calls, and at its best,
// where the remap writes the output's size and no resize is left.
func compareGPU(d frame.Device, dir string) ([]row, error) {
	library, err := buildNPP(dir, "npp.cu", "-O2", "-lnppicc", "-lnppig", "-lnppidei")
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, from := range []image.Point{bench.HD, bench.UHD} {
		for _, to := range []image.Point{{640, 360}, {608, 352}} {
			job, err := bench.Reference(dir, from, to)
			if err != nil {
				return nil, err
			}
			for _, peer := range []struct {
				name   string
				mapped image.Point
			}{{"NPP, five calls", from}, {"NPP at its best", to}} {
				r, err := besideNPP(d, job, nppStage{library: library, mapped: peer.mapped})
				if err != nil {
					return nil, fmt.Errorf("%s: %w", peer.name, err)
				}
				r.Device, r.Peer = d.Abilities().Name, peer.name
				r.Job = fmt.Sprintf("reference, %dx%d to %dx%d", from.X, from.Y, to.X, to.Y)
				rows = append(rows, r)
			}
		}
	}
	return rows, nil
}

func besideNPP(d frame.Device, job bench.Job, peer nppStage) (r row, err error) {
	ours, err := bench.NewTrial(d, job)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, ours.Close()) }()
	peer.to = ours.To
	theirs, err := bench.NewTrial(d, bench.Job{From: job.From, Stages: []pipeline.Operator{peer}})
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, theirs.Close()) }()

	sides, smooth := [2]*bench.Trial{ours, theirs}, bench.Smooth(job.From)
	var tensors [2][]byte
	for i, side := range sides {
		if tensors[i], err = side.Apply(smooth); err != nil {
			return r, err
		}
	}
	// The sides take turns, so that a change of the GPU's clock falls on both.
	var times [2][gpuRounds]time.Duration
	for n := range gpuRounds {
		for i, side := range sides {
			if times[i][n], err = side.Round(); err != nil {
				return r, err
			}
		}
	}
	r.Ours, r.Theirs = bench.Median(times[0][:]), bench.Median(times[1][:])
	r.Difference = levelsApart(ours.To, tensors[0], tensors[1])
	return r, nil
}
