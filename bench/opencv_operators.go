package main

import (
	_ "embed"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/internal/bench"
)

//go:embed opencv_operators.py
var openCVOperatorsScript string

// openCVOperators does one task at a time.
type openCVOperators struct {
	*openCV
	file    string // pictures go both ways through it
	cpuTime bool
}

func startOpenCVOperators(dir string, cpuTime bool) (*openCVOperators, error) {
	o, err := startOpenCV(openCVOperatorsScript)
	return &openCVOperators{o, filepath.Join(dir, "pictures"), cpuTime}, err
}

func (o *openCVOperators) request(verb string, argument, answer any) error {
	line, err := json.Marshal(map[string]any{verb: argument})
	if err != nil {
		return err
	}
	return o.ask(string(line), answer)
}

func (o *openCVOperators) ways(t task, beside *bench.Trial) (ways []*side, _ func() error, err error) {
	if err := os.WriteFile(o.file, slices.Concat(t.pictures...), 0o600); err != nil {
		return nil, nil, err
	}
	var names []string
	err = o.request("Open", struct {
		task
		File            string
		Frames, Threads int
		CPUTime         bool
	}{t, o.file, beside.Frames(), runtime.GOMAXPROCS(0), o.cpuTime}, &names)
	for _, name := range names {
		ways = append(ways, &side{name: name, apply: func(...[]byte) ([]byte, error) {
			if err := o.request("Apply", name, new(any)); err != nil {
				return nil, err
			}
			return os.ReadFile(o.file)
		}, round: func() (mean time.Duration, err error) {
			err = o.request("Round", name, &mean)
			return mean, err
		}})
	}
	return ways, func() error { return nil }, err
}
