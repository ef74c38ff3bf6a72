package pipeline

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
)

const (
	// tuneRounds is how often the options of a knob take turns, so that drift hits them alike.
	tuneRounds = 3
	// tuneMargin is how much faster than the usual option another must be. Less is noise.
	tuneMargin = 0.02
)

// Trial is one measurement of [Graph.Tune].
type Trial struct {
	Subject string `json:"subject"` // an edge, a launch, or a row of launches
	Option  string `json:"option"`
	// Time is the median from the sources' frames to the last sink, one frame at a time. It is
	// 0 if the GPU refuses the option.
	Time   time.Duration `json:"time_ns"`
	Chosen bool          `json:"chosen"`
}

// Tune measures the memory kinds of each edge that is on auto, each kernel's launch shapes,
// and CUDA graphs, and puts the winners into g.Tuning. It calls report, if that is set, after
// each decision.
//
// It repeats each source's first frame, and replaces the sinks, so that nothing is shown,
// written or sent.
func (g *Graph) Tune(ctx context.Context, report func([]Trial)) (err error) {
	r, err := g.rehearse(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.close()) }()
	if g.Tuning == nil {
		g.Tuning = &Tuning{}
	}
	if g.Tuning.choices == nil {
		g.Tuning.choices = map[string]choice{}
	}
	r.graph.Tuning = g.Tuning
	t := tuner{r, g.Tuning.choices, report}
	// The memory decides which launches can share a graph, so each kind is planned afresh.
	for _, kind := range []knobKind{memoryKnob, launchKnob, graphKnob} {
		l, problems := plan(r.graph, r.openings, r.machine)
		if problems != nil {
			return problems
		}
		for _, k := range l.knobs {
			if k.kind != kind {
				continue
			}
			if err := t.settle(ctx, k); err != nil {
				delete(t.choices, k.key)
				return err
			}
		}
	}
	return nil
}

type tuner struct {
	*rehearsal
	choices map[string]choice
	report  func([]Trial)
}

func (t tuner) settle(ctx context.Context, k knob) error {
	switch k.kind {
	case memoryKnob:
		return race(ctx, t, k, k.options, func(c *choice, m frame.Memory) { c.Memory = m })
	case graphKnob:
		return race(ctx, t, k, []bool{false, true}, func(c *choice, off bool) { c.NoGraph = off })
	}
	t.choices[k.key] = choice{Block: tunedBlocks[0], Waves: tunedWaves[0], RowAlign: tunedAligns[0]}
	if err := race(ctx, t, k, tunedBlocks, func(c *choice, b image.Point) { c.Block = b }); err != nil {
		return err
	}
	if err := race(ctx, t, k, tunedWaves, func(c *choice, n int) { c.Waves = n }); err != nil {
		return err
	}
	return race(ctx, t, k, tunedAligns, func(c *choice, n int) { c.RowAlign = n })
}

// race times one setting of a knob at each value, and keeps the fastest. The first value is
// the usual one.
func race[T any](ctx context.Context, t tuner, k knob, values []T, set func(*choice, T)) error {
	options, times := make([]choice, len(values)), make([][tuneRounds]time.Duration, len(values))
	for i, v := range values {
		options[i] = t.choices[k.key]
		set(&options[i], v)
	}
	for round := range tuneRounds {
		for i, c := range options {
			t.choices[k.key] = c
			var err error
			if times[i][round], err = t.time(ctx); err != nil && !errors.Is(err, driver.ErrShape) {
				return fmt.Errorf("timing %s with %s: %w", k.subject, c.describe(k.kind), err)
			}
		}
	}
	trials, best := make([]Trial, len(values)), 0
	for i, c := range options {
		slices.Sort(times[i][:])
		trials[i] = Trial{Subject: k.subject, Option: c.describe(k.kind), Time: times[i][tuneRounds/2]}
		if got := trials[i].Time; got > 0 && got < trials[best].Time && got.Seconds() < (1-tuneMargin)*trials[0].Time.Seconds() {
			best = i
		}
	}
	t.choices[k.key], trials[best].Chosen = options[best], true
	if t.report != nil {
		t.report(trials)
	}
	return nil
}
