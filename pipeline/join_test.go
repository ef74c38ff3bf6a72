package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// timed is a source whose frames are taken at these milliseconds. A live one delivers each
// after a lag, and then fails if it is given an error.
type timed struct {
	at   []int
	live bool
	fps  float64
	lag  time.Duration
	err  error
}

func every(step, from, to int) (at []int) {
	for ; from < to; from += step {
		at = append(at, from)
	}
	return at
}

func (timed) Spec() pipeline.Spec { return pipeline.Spec{Type: "timed"} }

func (s timed) Open(context.Context, *pipeline.SourceEnv) (pipeline.Reader, error) {
	return &timedReader{s, time.Now()}, nil
}

type timedReader struct {
	timed
	start time.Time
}

func (r *timedReader) Read(ctx context.Context) (*frame.Frame, error) {
	if len(r.at) == 0 && r.err != nil {
		return nil, r.err
	} else if len(r.at) == 0 {
		return nil, io.EOF
	}
	f := frame.Borrow(func(*frame.Frame) {})
	f.Format, f.Buffer = marked, rig.NewPicture(marked).Frame().Buffer
	f.Time, f.Captured = time.Duration(r.at[0])*ms, time.Now()
	if r.live {
		f.Captured = r.start.Add(f.Time)
		select {
		case <-time.After(time.Until(f.Captured.Add(r.lag))):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	r.at = r.at[1:]
	return f.Retain(), nil
}

func (r *timedReader) Info() pipeline.SourceInfo {
	return pipeline.SourceInfo{Live: r.live, NoReopen: true, FPS: r.fps}
}
func (*timedReader) Progress() pipeline.Progress { return pipeline.Progress{} }
func (*timedReader) Close() error                { return nil }

// meeting notes the times of the frames that meet in it, such as "0 -" or "40 33".
type meeting struct {
	contract pipeline.Contract
	met      *[]string
}

func (m meeting) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "meeting", MaxInputs: 4, Partial: m.contract.NewSource}
}

func (m meeting) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	note := func(_ context.Context, in []*frame.Frame, _ *frame.Frame) error {
		times := slices.Repeat([]string{"-"}, len(in))
		for i, f := range in {
			if f != nil {
				times[i] = fmt.Sprint(f.Time.Milliseconds())
			}
		}
		*m.met = append(*m.met, strings.Join(times, " "))
		return nil
	}
	m.contract.Format = marked
	m.contract.Work = pipeline.WorkFunc(func(*pipeline.Env) (pipeline.Worker, error) { return pipeline.WorkerFunc(note), nil })
	return m.contract, nil
}

var (
	byTime = pipeline.Contract{Join: pipeline.ByTime, Tolerance: 5 * ms}
	tiled  = pipeline.Contract{Join: pipeline.Latest, NewSource: true, Timeout: 200 * ms}
	led    = pipeline.Contract{Join: pipeline.Latest, Timeout: 200 * ms}
)

func meet(t *testing.T, c pipeline.Contract, sources ...timed) (met []string, out []rig.Picture, stats pipeline.Stats, err error) {
	synctest.Test(t, func(t *testing.T) {
		g := pipeline.New()
		var in []pipeline.Input
		for i, s := range sources {
			in = append(in, g.Add(fmt.Sprint("s", i), s))
		}
		g.Add("join", meeting{c, &met}, in...)
		g.Add("out", rig.Collect(&out), pipeline.Edge{Stage: "join", OnFull: pipeline.WaitOnFull})
		r := g.Start(t.Context(), pipeline.Options{})
		err, stats = r.Wait(), r.Stats()
	})
	return met, out, stats, err
}

func TestHowInputsMeet(t *testing.T) {
	live := func(fps float64, at ...int) timed { return timed{at: at, live: true, fps: fps} }
	file := func(fps float64, at ...int) timed { return timed{at: at, fps: fps} }
	late := live(25, 2, 42, 82, 122)
	late.lag = 90 * ms
	wide := byTime
	wide.Tolerance = 25 * ms
	for _, c := range []struct {
		name      string
		contract  pipeline.Contract
		sources   []timed
		want      string
		unmatched uint64
		skew      float64
	}{
		{"files by time", byTime, []timed{file(25, 0, 40, 80, 120), file(25, 3, 50, 78, 160)}, "0 3, 80 78", 4, 3},
		{"the closest within a wide tolerance", wide, []timed{file(100, every(10, 0, 100)...), file(25, 21, 59)}, "20 21, 60 59", 8, 1},
		{"cameras by time, though one is slow to deliver", byTime, []timed{live(25, 0, 40, 80, 120), late}, "0 2, 40 42, 80 82, 120 122", 0, 2},
		{"files tiled", tiled, []timed{file(25, 0, 40, 80, 120), file(12.5, 1, 81), file(0, 0)}, "0 1 0, 40 1 0, 80 81 0, 120 81 0", 0, 120},
		{"cameras tiled, out of phase", tiled, []timed{live(25, 0, 40, 80, 120), live(25, 15, 55, 95, 135)}, "0 15, 40 55, 80 95, 120 135", 0, 15},
		{"a slow camera does not slow the tiles", tiled, []timed{live(25, every(40, 0, 280)...), live(5, 10, 210)}, "0 10, 40 10, 80 10, 120 10, 160 10, 200 210, 240 210", 0, 150},
		{"a file that leads", led, []timed{file(25, 0, 40, 80, 120), file(0, 10, 20, 80, 200, 300, 400, 500)}, "0 -, 40 20, 80 80, 120 80", 0, 40},
		{"a camera that leads", led, []timed{live(10, 0, 100, 200, 300), live(25, 0, 50)}, "100 50, 200 50, 300 -", 0, 150},
	} {
		t.Run(c.name, func(t *testing.T) {
			met, _, stats, err := meet(t, c.contract, c.sources...)
			if c.sources[0].live && !c.contract.NewSource && c.contract.Join == pipeline.Latest {
				met = met[1:] // both first frames come at one instant, and the leader does not wait
			}
			var unmatched uint64
			for _, e := range stats.Edges {
				unmatched += e.DroppedBy["unmatched"]
			}
			if got := strings.Join(met, ", "); err != nil || got != c.want || unmatched != c.unmatched || stats.Stages["join"].Skew.Max != c.skew {
				t.Errorf("%s met, with %d unmatched and a skew of %+v: %v", got, unmatched, stats.Stages["join"].Skew, err)
			}
		})
	}
}

func TestTilesGoOnWithoutACamera(t *testing.T) {
	steady := timed{at: every(40, 0, 8000), live: true, fps: 25}
	unplugged := errors.New("unplugged")
	for name, c := range map[string]struct {
		other timed
		want  []string
		err   error
	}{
		"silent for a while": {timed{at: slices.Concat(every(40, 0, 1000), every(40, 3000, 8000)), live: true, fps: 25}, []string{"960 960", "1080 960", "1200 -", "2960 -", "3080 3080"}, nil},
		"failed":             {timed{at: every(40, 0, 1000), live: true, fps: 25, err: unplugged}, []string{"960 960", "1200 -", "7960 -"}, unplugged},
		"late":               {timed{at: every(40, 5000, 8000), live: true, fps: 25}, []string{"4000 -", "6000 6000"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			met, out, _, err := meet(t, tiled, steady, c.other)
			for _, want := range c.want {
				if !slices.Contains(met, want) {
					t.Errorf("%q never met: %q", want, met)
				}
			}
			for i, p := range out {
				if p.Source != "join" || p.Seq != uint64(i) || i > 0 && p.Time <= out[i-1].Time {
					t.Fatalf("output %d is %+v", i, p.Meta)
				}
			}
			if !errors.Is(err, c.err) {
				t.Errorf("the run gave %v", err)
			}
		})
	}
}

func TestTilesShowThatEveryCameraIsLost(t *testing.T) {
	cam := timed{at: []int{0, 40, 2000}, live: true, fps: 25}
	met, _, _, _ := meet(t, tiled, cam, cam)
	if !slices.Equal(met[:3], []string{"0 0", "40 40", "- -"}) || met[len(met)-1] != "2000 2000" {
		t.Errorf("%q met", met)
	}
}

// The third camera's arrival makes a new plan, whose first output waits only briefly for the second.
func TestTilesGoOnWhenOneCameraComesWhileAnotherIsSilent(t *testing.T) {
	cam := func(at ...int) timed { return timed{at: at, live: true, fps: 25} }
	met, _, _, _ := meet(t, tiled, cam(every(40, 0, 9000)...), cam(0, 8800), cam(every(40, 5000, 9000)...))
	if !slices.Contains(met, "5400 - 5400") {
		t.Errorf("%q met", met)
	}
}

func TestAThinnedCameraIsNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var met []string
		g, cam := pipeline.New(), timed{at: every(40, 0, 5000), live: true, fps: 25}
		g.Add("slow", cam)
		g.Add("join", meeting{tiled, &met}, g.Add("fast", cam), g.Add("relay", relay{}, pipeline.Edge{Stage: "slow", MaxFPS: 0.5}))
		if rig.Run(t, g); len(met) < 100 || strings.Contains(strings.Join(met, ""), "-") {
			t.Errorf("%q met", met)
		}
	})
}

func TestMatchedTilesGoOnWithoutACamera(t *testing.T) {
	matched := tiled
	matched.Join, matched.Tolerance = pipeline.ByTime, 5*ms
	cam := func(at ...[]int) timed { return timed{at: slices.Concat(at...), live: true, fps: 25} }
	failing := cam(every(40, 1, 100))
	failing.err = errors.New("unplugged")
	for want, sources := range map[string][]timed{
		"0 1, 40 41, 240 -, 280 -, 320 -, 360 361, 400 401": {cam(every(40, 0, 440)), cam([]int{1, 41, 341, 361, 401})},
		"0 1, 40 41, - -, 1000 -":                           {cam([]int{0, 40, 1000}), cam([]int{1, 41, 1020})},
		"0 1, 40 41, 80 81, 320 -, 360 -":                   {cam(every(40, 0, 400)), failing},
	} {
		met, _, _, err := meet(t, matched, sources...)
		if got := strings.Join(met, ", "); got != want || !errors.Is(err, sources[1].err) {
			t.Errorf("%s met, want %s: %v", got, want, err)
		}
	}
}

// Behind files, which frames meet must not depend on how long each branch takes.
func TestBranchesOfFilesMeetAlikeAtAnySpeed(t *testing.T) {
	for seed := range uint64(150) {
		var outcomes [2][]string
		for run := range outcomes {
			shape, speed := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, uint64(run)))
			synctest.Test(t, func(t *testing.T) {
				g := pipeline.New()
				g.Add("a", timed{at: every(10, 0, 400), fps: 100})
				g.Add("b", timed{at: every(pick(shape, 10, 30), shape.IntN(8), 300), fps: 100})
				g.Add("found", finder{in: []uint64{2, 3, 4, 9, 20, 21}, delay: pick(speed, 0, 3*ms)}, pipeline.Edge{Stage: "a"})
				var in []pipeline.Input
				for i := range 2 + shape.IntN(2) {
					from := pipeline.Edge{Stage: pick(shape, "a", "a", "b"), MaxFPS: pick(shape, 0., 0, 25, 7)}
					branch := pipeline.Edge{Stage: fmt.Sprint("r", i)}
					if g.Add(branch.Stage, relay{delay: pick(speed, 0, ms, 7*ms)}, from); from.Stage == "a" {
						branch.When = pick(shape, "", "", "found")
					}
					in = append(in, branch)
				}
				g.Add("join", meeting{pick(shape, byTime, tiled, led), &outcomes[run]}, in...)
				rig.Run(t, g)
			})
		}
		if !slices.Equal(outcomes[0], outcomes[1]) {
			t.Fatalf("seed %d:\n%q\n%q", seed, outcomes[0], outcomes[1])
		}
	}
}
