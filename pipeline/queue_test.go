package pipeline_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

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
		"wait":        {pipeline.Edge{OnFull: pipeline.Wait}, counting(10), ""},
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

func TestTwoSlowBranchesDropTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var joined, left, watched []uint64
		g := pipeline.New()
		cam := g.Add("cam", liveSource(1000, 100))
		shared := g.Add("shared", relay{}, cam)
		g.Add("watch", relay{sink: true, seen: &watched}, shared)
		g.Add("join", relay{sink: true, seen: &joined},
			g.Add("left", relay{delay: 103 * ms, seen: &left}, shared), g.Add("right", relay{delay: 71 * ms}, cam))
		stats := rig.Run(t, g)
		if len(joined) < 97 || !slices.Equal(joined, left) || stats.Stages["join"].Latency.Max > 2*103 {
			t.Errorf("%d of %d were joined: %+v", len(joined), len(left), stats.Stages["join"])
		}
		if len(watched) != 1000 {
			t.Errorf("the branch beside the join got %d frames", len(watched))
		}
	})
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

func TestSourcesOfDifferentLengths(t *testing.T) {
	var pairs, each []uint64
	g := pipeline.New()
	short, long := g.Add("short", markedSource(5)), g.Add("long", markedSource(40))
	g.Add("pairs", relay{sink: true, seen: &pairs}, short, long)
	g.Add("each", relay{sink: true, seen: &each, contract: pipeline.Contract{Join: pipeline.Each}}, short, long)
	e := edgeOf(t, rig.Run(t, g), "long", "pairs")
	if !slices.Equal(pairs, counting(5)) || e.DroppedBy["unmatched"] != 35 || len(each) != 45 {
		t.Errorf("pairs %v, %d on their own: %+v", pairs, len(each), e)
	}
}
