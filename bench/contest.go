package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/bench"
	"github.com/eglpipe/eglpipe/pipeline"
)

// side is one way of doing a case: ours, or one of a peer's.
type side struct {
	name  string
	apply func(pictures ...[]byte) ([]byte, error)
	round func() (time.Duration, error)

	best  time.Duration
	apart float64 // from our output; see [shareApart]
	err   error
}

// library is a peer.
type library interface {
	// ways lists how it can do a task, with as many frames as our trial, until done is called.
	ways(t task, beside *bench.Trial) (_ []*side, done func() error, _ error)
}

// contest runs cases on one device.
type contest struct {
	device  frame.Device
	types   []pipeline.Stage
	peer    library
	rounds  int
	cpuTime bool
}

// outcome is one case's. The peer's ways that agree with ours come first, and of those the fastest.
type outcome struct {
	ours  *side
	ways  []*side
	bytes int
}

func (c contest) run(one bench.Case) (o outcome, err error) {
	o.ours = &side{}
	var want []byte
	trial, err := one.Trial(c.device, c.types)
	if err == nil {
		o.ours.round = c.clocked(trial)
		want, o.ours.err = trial.Apply(one.Pictures()...)
	} else {
		o.ours.err = err
		if trial, err = bench.NewBuffers(c.device, one.From, usualOutput(one), one.Pictures()); err != nil {
			return o, err
		}
	}
	defer func() { err = errors.Join(err, trial.Close()) }()
	trial.Direct = trial.Direct || one.Keys.Kind == "median" // a graph cannot record NPP's
	o.bytes = one.Bytes(trial.To)

	t := newTask(one, trial.To, want)
	ways, done, err := c.peer.ways(t, trial)
	if err != nil {
		return o, err
	}
	for _, way := range ways {
		var got []byte
		if got, way.err = way.apply(t.pictures...); o.ours.err == nil {
			way.apart = shareApart(trial.To, got, want)
		}
	}
	o.ways = ways
	o.race(c.rounds)
	return o, done()
}

// race lets the sides take turns, so that a busy spell falls on all. An extra first round
// touches every page, and ways that are far behind after the second drop out.
func (o outcome) race(rounds int) {
	for n := range rounds + 1 {
		for _, s := range append([]*side{o.ours}, o.ways...) {
			if s.err != nil || n > 1 && s != o.ours && s != o.ways[0] && (s.apart > strays || s.best > 2*o.ways[0].best) {
				continue
			}
			var took time.Duration
			if took, s.err = s.round(); n == 0 || took < s.best {
				s.best = took
			}
		}
		slices.SortStableFunc(o.ways, func(a, b *side) int { return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.best, b.best)) })
	}
}

func (s *side) rank() int {
	switch {
	case s.err != nil:
		return 2
	case s.apart > strays:
		return 1
	}
	return 0
}

func (c contest) clocked(t *bench.Trial) func() (time.Duration, error) {
	if !c.cpuTime {
		return t.Round
	}
	return func() (time.Duration, error) {
		var start, end unix.Timespec
		startErr := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &start)
		_, err := t.Round()
		err = errors.Join(startErr, err, unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &end))
		return time.Duration((end.Nano() - start.Nano()) / int64(t.Frames())), err
	}
}

// fault says why the case's times do not compare, if they do not.
func (o outcome) fault() error {
	switch {
	case errors.Is(o.ours.err, bench.ErrAbsent):
		return nil
	case o.ours.err != nil || len(o.ways) == 0:
		return o.ours.err
	case o.ways[0].err == nil && o.ways[0].apart > strays:
		return fmt.Errorf("%.1f%% of the samples differ", 100*o.ways[0].apart)
	}
	return o.ways[0].err
}
