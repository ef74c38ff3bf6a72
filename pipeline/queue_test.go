package pipeline_test

import (
	"fmt"
	"image"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// These tests run on synctest's clock, so their times are exact and cost nothing.

const ms = time.Millisecond

func TestAFileLosesNothingToASlowStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen []uint64
		g := pipeline.New()
		g.Add("end", relay{sink: true, seen: &seen}, g.Add("slow", relay{delay: 200 * ms}, g.Add("file", markedSource(50))))
		stats := rig.Run(t, g)
		if !slices.Equal(seen, counting(50)) {
			t.Errorf("got %v", seen)
		}
		if slow := stats.Stages["slow"]; stats.Seconds != 10 || slow.FPS != 5 || slow.Busy.Max != 200 || slow.Busy.P50 < 196 {
			t.Errorf("%v s, %+v", stats.Seconds, slow)
		}
	})
}

func TestASlowSinkOfALiveSourceHoldsUpNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fast, slow []uint64
		g := pipeline.New()
		cam := g.Add("cam", liveSource(1000, 100))
		g.Add("fast", relay{sink: true, seen: &fast}, cam)
		g.Add("slow", relay{sink: true, seen: &slow, delay: 103 * ms}, cam)
		stats := rig.Run(t, g)
		if !slices.Equal(fast, counting(1000)) || stats.Stages["fast"].Latency.Max != 0 {
			t.Errorf("the fast branch got %d frames: %+v", len(fast), stats.Stages["fast"])
		}
		// A frame waits for at most one period of 10 ms.
		if age := stats.Stages["slow"].Latency.Max; age > 113 {
			t.Errorf("a frame was %v ms old", age)
		}
		if e := edgeOf(t, stats, "cam", "slow"); len(slow) < 97 || e.DroppedBy["queue_full"] != uint64(1000-len(slow)) {
			t.Errorf("%d frames arrived: %+v", len(slow), e)
		}
	})
}

func TestEdgeKeys(t *testing.T) {
	// Frames come at 0, 10, ... 90 ms, and the reader takes 47 ms for each.
	for name, c := range map[string]struct {
		edge   pipeline.Edge
		want   []uint64
		reason string
	}{
		"auto":        {pipeline.Edge{}, []uint64{0, 4, 9}, "queue_full"},
		"drop-oldest": {pipeline.Edge{Queue: 2}, []uint64{0, 3, 8, 9}, "queue_full"},
		"drop-newest": {pipeline.Edge{OnFull: pipeline.DropNewest}, []uint64{0, 1, 5}, "queue_full"},
		"wait":        {pipeline.Edge{OnFull: pipeline.WaitOnFull}, counting(10), ""},
		"max_age":     {pipeline.Edge{Queue: 10, MaxAge: 20 * ms}, []uint64{0, 3, 8}, "max_age"},
		"max_fps":     {pipeline.Edge{MaxFPS: 20}, []uint64{0, 5}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var seen []uint64
				g := pipeline.New()
				g.Add("cam", liveSource(10, 100))
				c.edge.Stage = "cam"
				g.Add("end", relay{sink: true, seen: &seen, delay: 47 * ms}, c.edge)
				e := rig.Run(t, g).Edges[0]
				dropped := uint64(10 - len(c.want))
				if c.reason == "" {
					dropped = 0
				}
				if !slices.Equal(seen, c.want) || e.Dropped != dropped || e.DroppedBy[c.reason] != dropped {
					t.Errorf("got %v, want %v; %+v", seen, c.want, e)
				}
			})
		})
	}
}

func TestMaxFPSSparesTheStagesThatFeedOnlyItsEdge(t *testing.T) {
	var shared, own, end []uint64
	g := pipeline.New()
	fork := g.Add("shared", relay{seen: &shared}, g.Add("file", markedSource(30)))
	g.Add("other", relay{sink: true}, fork)
	g.Add("own", relay{seen: &own}, fork)
	g.Add("end", relay{sink: true, seen: &end}, pipeline.Edge{Stage: "own", MaxFPS: 7.5})
	rig.Run(t, g)
	if want := []uint64{0, 4, 8, 12, 16, 20, 24, 28}; !slices.Equal(end, want) || !slices.Equal(own, want) || len(shared) != 30 {
		t.Errorf("shared %v, own %v, end %v", shared, own, end)
	}
}

// Whatever the stages take, and whoever else reads them, a join of a live source should go
// at nearly the pace of its slowest stage, and slow no other reader down.
func TestBranchesDropTogether(t *testing.T) {
	for seed := range uint64(150) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 4))
			slowest, path := 10*ms, time.Duration(0)
			g, paces := pipeline.New(), map[string]time.Duration{}
			stage := func(name string, sink bool, from ...pipeline.Input) (*pipeline.Node, time.Duration) {
				delay := pick(random, 0, time.Duration(random.IntN(120_000))*time.Microsecond)
				slowest, path = max(slowest, delay), path+delay
				return g.Add(name, relay{sink: sink, delay: delay}, from...), max(delay, 10*ms)
			}
			cam := g.Add("cam", liveSource(500, 100))
			var branches []pipeline.Input
			for i := range 2 + random.IntN(2) {
				if i == 0 && random.IntN(3) == 0 {
					branches = append(branches, cam)
					continue
				}
				branch, pace := stage(fmt.Sprint("branch", i), false, cam)
				if branches = append(branches, branch); random.IntN(2) == 0 {
					g.Add(fmt.Sprint("tap", i), relay{sink: true}, branch)
					paces[fmt.Sprint("tap", i)] = pace
				}
			}
			stage("join", true, branches...)
			stats := rig.Run(t, g)
			if got, most := stats.Stages["join"], float64(5*time.Second/slowest); float64(got.Frames) < 0.6*most ||
				got.Latency.Max > float64((3*slowest+path)/ms) {
				t.Errorf("seed %d: the slowest stage takes %v, and could do %v frames: %+v", seed, slowest, most, got)
			}
			for name, pace := range paces {
				if got := stats.Stages[name].Frames; got+1 < uint64(5*time.Second/pace) {
					t.Errorf("seed %d: %s got %d frames at a pace of %v", seed, name, got, pace)
				}
			}
		})
	}
}

func TestAJoinBehindOneSlowStageGetsTheNewestFrame(t *testing.T) {
	for _, slow := range []string{"branch", "join"} {
		synctest.Test(t, func(t *testing.T) {
			delays := map[string]time.Duration{slow: 103 * ms}
			g := pipeline.New()
			cam := g.Add("cam", liveSource(1000, 100))
			branch := g.Add("branch", relay{delay: delays["branch"]}, cam)
			g.Add("tap", relay{sink: true}, branch)
			g.Add("join", relay{sink: true, delay: delays["join"]}, g.Add("quick", relay{}, cam), branch)
			if got := rig.Run(t, g).Stages["join"]; got.Frames < 97 || got.Latency.Max > 113 {
				t.Errorf("with a slow %s: %+v", slow, got)
			}
		})
	}
}

func TestAJoinDoesNotWaitForThinnedFrames(t *testing.T) {
	var joined []uint64
	g := pipeline.New()
	file := g.Add("file", markedSource(90))
	g.Add("rare", relay{}, pipeline.Edge{Stage: "file", MaxFPS: 1})
	g.Add("join", relay{sink: true, seen: &joined}, file, pipeline.Edge{Stage: "rare"})
	if e := edgeOf(t, rig.Run(t, g), "file", "join"); !slices.Equal(joined, []uint64{0, 30, 60}) || e.Dropped != 0 {
		t.Errorf("got %v: %+v", joined, e)
	}
}

func TestASinkTakesSourcesOfDifferentLengthsEachOnItsOwn(t *testing.T) {
	g := pipeline.New()
	g.Add("each", relay{sink: true, contract: pipeline.Contract{Join: pipeline.Each}}, g.Add("short", markedSource(5)), g.Add("long", markedSource(40)))
	if edges := rig.Run(t, g).Edges; edges[0].Frames != 5 || edges[1].Frames != 40 {
		t.Errorf("%+v", edges)
	}
}

func TestMaxFPSCarriesOnThroughNewFormats(t *testing.T) {
	var source rig.Source
	for i := range 45 {
		source.Pictures = append(source.Pictures, rig.NewPicture(frame.Format{Pixel: frame.Gray8, Size: image.Pt(1+i/3, 1)}))
	}
	var seen []uint64
	g := pipeline.New()
	g.Add("file", source)
	g.Add("end", relay{sink: true, seen: &seen}, pipeline.Edge{Stage: "file", MaxFPS: 1})
	if rig.Run(t, g); !slices.Equal(seen, []uint64{0, 30}) {
		t.Errorf("got %v", seen)
	}
}
