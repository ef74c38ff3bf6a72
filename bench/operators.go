package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/bench"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/stages"
)

func operatorsCommand(args []string, out io.Writer) (err error) {
	flags := flag.NewFlagSet("bench operators [flags] [REGEXP]", flag.ExitOnError)
	backend := flags.String("backend", "auto", "cpu, beside OpenCV; cuda, beside NPP; or auto, which is cuda where there is a GPU")
	oneThread := flags.Bool("one-thread", false, "on the CPU, give each side one thread and count CPU time, which other programs disturb less")
	rounds := flags.Int("rounds", 4, "how many turns each side has; its best counts")
	all := flags.Bool("all", false, "list each of the peer's ways, and not only its fastest")
	built := flags.String("npp", "", "a shared library built from npp_operators.cu, in place of running nvcc")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 1 || *rounds < 1 || *backend != "auto" && *backend != "cpu" && *backend != "cuda" {
		flags.Usage()
		return errors.New("give the flags first, with a backend from the list and at least one round, and then one pattern at most")
	}
	cases, err := matchingCases(flags.Arg(0))
	if err != nil {
		return err
	}
	if *oneThread {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	}
	d, err := device.Open(*backend == "cuda" || *backend == "auto" && !*oneThread)
	if err != nil && *backend == "auto" {
		d, err = device.Open(false)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	dir, err := os.MkdirTemp("", "eglpipe-bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	c, table := contest{device: d, types: stages.All(), rounds: *rounds}, operatorTable{out: out, all: *all}
	if d.Abilities().CUDA {
		if c.peer, err = openNPPOperators(dir, *built); err == nil {
			err = table.headForGPU(d)
		}
		if err != nil {
			return err
		}
		return table.fill(c, cases)
	}
	peer, err := startOpenCVOperators(dir, *oneThread)
	if err != nil {
		return err
	}
	c.peer, c.cpuTime = peer, *oneThread
	table.headForCPU(*oneThread)
	return errors.Join(table.fill(c, cases), peer.close())
}

func matchingCases(pattern string) (cases []bench.Case, err error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	all, err := bench.Cases()
	var names []string
	for _, c := range all {
		if names = append(names, c.Name); wanted.MatchString(c.Name) {
			cases = append(cases, c)
		}
	}
	if err == nil && len(cases) == 0 {
		err = fmt.Errorf("no case matches %q; they are %s", pattern, strings.Join(names, ", "))
	}
	return cases, err
}

// operatorTable prints each row as soon as it is measured.
type operatorTable struct {
	out       io.Writer
	all       bool
	bandwidth float64 // of a large copy on the GPU; 0 on the CPU
}

func (t *operatorTable) headForCPU(oneThread bool) {
	clock := fmt.Sprintf("%d threads, elapsed time", runtime.GOMAXPROCS(0))
	if oneThread {
		clock = "one thread, CPU time"
	}
	fmt.Fprintf(t.out, "CPU, %s.\n\n| At 4K | eglpipe, ms | OpenCV, ms | Speed-up | OpenCV's calls |\n|---|--:|--:|--:|---|\n", clock)
}

func (t *operatorTable) headForGPU(d frame.Device) (err error) {
	if t.bandwidth, err = bench.CopyBandwidth(d); err != nil {
		return err
	}
	fmt.Fprintf(t.out, "%s. A large copy moves %.0f GB/s", d.Abilities().Name, t.bandwidth/1e9)
	for _, pixel := range []frame.Pixel{frame.Gray8, frame.RGBA} {
		rate, err := bench.FrameCopyBandwidth(d, frame.Format{Pixel: pixel, Size: bench.UHD})
		if err != nil {
			return err
		}
		fmt.Fprintf(t.out, "; copies of 4K %s frames reach %.0f%% of that", pixel, 100*rate/t.bandwidth)
	}
	fmt.Fprint(t.out, ".\n\n| At 4K | eglpipe, µs | NPP, µs | Speed-up | Of the copy | NPP's calls |\n|---|--:|--:|--:|--:|---|\n")
	return nil
}

func (t *operatorTable) fill(c contest, cases []bench.Case) (faults error) {
	for _, one := range cases {
		o, err := c.run(one)
		if err != nil {
			return errors.Join(faults, fmt.Errorf("%s: %w", one.Name, err))
		}
		if len(o.ways) == 0 {
			t.row(one.Name, o, nil)
		}
		for i, way := range o.ways {
			if i == 0 || t.all {
				t.row(one.Name, o, way)
			}
		}
		if err := o.fault(); err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s: %w", one.Name, err))
		}
	}
	return faults
}

func (t *operatorTable) row(name string, o outcome, peer *side) {
	theirs, ratio, share, calls := "", "", "", "no counterpart"
	if peer != nil {
		theirs, calls = t.time(peer), peer.name
		if peer.err == nil && peer.apart > strays {
			ratio = fmt.Sprintf("**%.1f%% differ**", 100*peer.apart)
		} else if peer.err == nil && o.ours.err == nil {
			ratio = fmt.Sprintf("%.2fx", peer.best.Seconds()/o.ours.best.Seconds())
		}
	}
	cells := []string{name, t.time(o.ours), theirs, ratio}
	if t.bandwidth > 0 {
		if o.ours.err == nil {
			share = fmt.Sprintf("%.0f%%", 100*float64(o.bytes)/o.ours.best.Seconds()/t.bandwidth)
		}
		cells = append(cells, share)
	}
	fmt.Fprintf(t.out, "| %s | %s |\n", strings.Join(cells, " | "), calls)
}

func (t *operatorTable) time(s *side) string {
	switch {
	case s.err != nil:
		return strings.Join(strings.Fields(s.err.Error()), " ")
	case t.bandwidth > 0:
		return fmt.Sprintf("%.1f", s.best.Seconds()*1e6)
	}
	return fmt.Sprintf("%.2f", s.best.Seconds()*1e3)
}
