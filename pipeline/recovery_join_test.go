package pipeline_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

func TestAJoinThatLacksAnInputForGoodIsNoBranch(t *testing.T) {
	for join, want := range map[pipeline.Join]string{pipeline.BySequence: "side: broken", pipeline.ByTime: "side: broken", pipeline.Latest: "<nil>", pipeline.Each: "<nil>"} {
		synctest.Test(t, func(t *testing.T) {
			d, g := newJournal(), pipeline.New()
			cam := g.Add("cam", webcam{journal: d})
			side := g.Add("side", relay{fail: failsFrom(5)}, cam)
			side.OnError = pipeline.DisableOnError
			g.Add("join", relay{sink: true, contract: pipeline.Contract{Join: join, Tolerance: ms}}, cam, side)
			if err := d.run(t, g, 5*time.Second).Wait(); fmt.Sprint(err) != want {
				t.Errorf("join %v gave %v", join, err)
			}
		})
	}
}

func TestAFileIsNotJoinedWithAMosaicOfItThatMayBeDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := pipeline.New()
		in := g.Add("in", markedSource(40))
		all := g.Add("all", tiles{relay{contract: newSource, fail: failsFrom(5)}}, in)
		all.OnError = pipeline.DisableOnError
		g.Add("join", relay{sink: true, contract: pipeline.Contract{Join: pipeline.Latest}}, in, all)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := g.Run(ctx); !strings.Contains(fmt.Sprint(err), "each would wait for the other") {
			t.Errorf("the run gave %v", err)
		}
	})
}

// spotter has results for every frame until it fails.
type spotter struct{ fail func(uint64) error }

func (spotter) Spec() pipeline.Spec { return pipeline.Spec{Type: "spotter"} }

func (f spotter) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	find := func(_ context.Context, _ []*frame.Frame, out *frame.Frame) error {
		out.Results.Detections = append(out.Results.Detections, frame.Detection{})
		return f.fail(out.Seq)
	}
	start := func(*pipeline.Env) (pipeline.Worker, error) { return pipeline.WorkerFunc(find), nil }
	return pipeline.Contract{Format: in[0].Format, Work: pipeline.WorkFunc(start)}, nil
}

func TestAStageThatIsDownHasNoResultsForAWhen(t *testing.T) {
	for _, source := range []pipeline.Stage{markedSource(40), liveSource(40, 10)} {
		for _, ahead := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				g, fails := pipeline.New(), map[bool]func(uint64) error{ahead: failsFrom(5), !ahead: failsFrom(99)}
				first := g.Add("first", relay{fail: fails[true]}, g.Add("in", source))
				first.OnError, g.Add("find", spotter{fails[false]}, first).OnError = pipeline.DisableOnError, pipeline.DisableOnError
				var seen []uint64
				g.Add("save", relay{sink: true, seen: &seen}, pipeline.Edge{Stage: "in", When: "find"})
				if err := g.Run(t.Context()); err != nil || len(seen) < 4 || len(seen) > 6 {
					t.Errorf("with the fault ahead of it %v: %v, and %v", ahead, err, seen)
				}
			})
		}
	}
}

func TestASinkThatWasLateOnceGetsAFreshContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, g := newJournal(), pipeline.New()
		g.Add("slow", pipeline.Sink(func(ctx context.Context, f *frame.Frame) error {
			err := ctx.Err()
			if f.Seq == 3 {
				time.Sleep(time.Second)
			}
			return err
		}), g.Add("cam", webcam{journal: d})).Watchdog = 500 * ms
		if err := d.run(t, g, 5*time.Second).Wait(); err != nil {
			t.Error(err)
		}
	})
}

// troubled is a source and its control branch, beside stages that fail, are joined, and wait for each other.
func troubled(random *rand.Rand, d *journal, source pipeline.Stage) *pipeline.Graph {
	g, now := pipeline.New(), d.now().Seconds()
	outage := func() span { from := now + 2*random.Float64(); return span{from, from + 2*random.Float64()} }
	g.Add("in", source)
	g.Add("control", writer{journal: d}, pipeline.Edge{Stage: "in"})
	g.Add("pace", relay{sink: true, delay: 40 * ms}, pipeline.Edge{Stage: "in"})
	writers := []string{"in"}
	if _, live := source.(webcam); live && random.IntN(2) == 0 { // two sources can only meet in a mosaic
		other := g.Add("other", webcam{journal: d, absent: outage(), grown: outage(), network: true})
		g.Add("both", tiles{relay{contract: newSource}}, other, pipeline.Edge{Stage: "in"})
		g.Add("wall", writer{journal: d}, pipeline.Edge{Stage: "both"})
	}
	for i := random.IntN(2); i < 5; i++ {
		name, down := fmt.Sprint("s", i), outage()
		r := relay{delay: pick(random, 0, 0, 30*ms), contract: pipeline.Contract{Blocks: random.IntN(3) == 0}, fail: func(uint64) error {
			if down.has(d) {
				return fmt.Errorf("%s is broken", name)
			}
			return nil
		}}
		var edges []pipeline.Input
		for _, w := range random.Perm(len(writers))[:min(1+random.IntN(2), len(writers))] {
			edges = append(edges, pipeline.Edge{Stage: writers[w], When: pick(random, "", "", "", "", pick(random, writers...))})
		}
		r.contract.Join, r.contract.Tolerance = pick(random, pipeline.BySequence, pipeline.ByTime, pipeline.Latest), ms
		stage := pick[pipeline.Stage](random, r, r, r, spotter{r.fail}, tiles{relay{contract: newSource, fail: r.fail}},
			writer{journal: d, full: down}, screen{journal: d, gone: down, breaks: "draw"})
		if stage.Spec().MaxInputs == 0 {
			edges = edges[:1]
		}
		if _, ok := stage.(screen); ok {
			edges[0] = pipeline.Edge{Stage: pick(random, writers...), Via: frame.EGLImage}
		}
		g.Add(name, stage, edges...).OnError = pick(random, pipeline.RestartOnError, pipeline.DisableOnError)
		if !stage.Spec().Sink {
			writers = append(writers, name)
		}
	}
	return g
}

func TestTheControlBranchOutlivesRandomFaultsAndReloads(t *testing.T) {
	const frames = 120
	taken := 0
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			random, d := rand.New(rand.NewPCG(seed, 8)), newJournal()
			source := pick[pipeline.Stage](random, webcam{journal: d}, markedSource(frames))
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
			defer cancel()
			plain := pipeline.New()
			plain.Add("control", writer{journal: d}, plain.Add("in", source))
			plain.Add("pace", relay{sink: true, delay: 40 * ms}, pipeline.Edge{Stage: "in"})
			r := plain.Start(ctx, pipeline.Options{Frames: frames})
			for range 6 {
				time.Sleep(time.Duration(1+random.IntN(600)) * ms)
				g := troubled(random, d, source)
				if random.IntN(4) == 0 {
					g.Add("extra", relay{sink: true, fail: failsFrom(0)}, pipeline.Edge{Stage: "in"})
				}
				if r.Reload(g) == nil { // many of these graphs are refused
					taken++
				}
				r.Stats()
			}
			err := r.Wait()
			var seen []uint64
			for _, m := range d.taken("control") {
				seen = append(seen, m.Seq)
			}
			// A trial that fails abandons the live frame on its way.
			if _, live := source.(webcam); err != nil || len(seen) < frames-6 || !live && !slices.Equal(seen, counting(frames)) {
				t.Errorf("seed %d, %T: %v, with %d frames", seed, source, err, len(seen))
			}
			for name := range r.Stats().Stages {
				if opened, closed := d.count("open "+name), d.count("close "+name); opened != closed || d.count("misuse") > 0 {
					t.Errorf("seed %d: %s was opened %d times, and closed %d", seed, name, opened, closed)
				}
			}
		})
	}
	if taken < 30 {
		t.Errorf("only %d reloads were taken", taken)
	}
}

func TestReloadsLoseNoPairOfTwoFiles(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			random, g := rand.New(rand.NewPCG(seed, 9)), pipeline.New()
			var seen []uint64
			g.Add("slow", relay{delay: time.Duration(random.IntN(30)) * ms}, g.Add("right", markedSource(100)))
			pairs := relay{sink: true, seen: &seen, delay: 20 * ms, contract: pipeline.Contract{Join: pipeline.ByTime, Tolerance: ms}}
			g.Add("pairs", pairs, g.Add("left", markedSource(100)), pipeline.Edge{Stage: "slow", Queue: random.IntN(9)})
			r := newJournal().run(t, g, time.Minute)
			for range 2 {
				if time.Sleep(time.Duration(random.IntN(100)) * ms); r.Reload(g) != nil {
					t.Errorf("seed %d: a reload was refused", seed)
				}
			}
			if err := r.Wait(); err != nil || !slices.Equal(seen, counting(100)) {
				t.Errorf("seed %d: %v, with %v", seed, err, seen)
			}
		})
	}
}
