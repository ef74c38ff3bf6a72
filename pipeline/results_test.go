package pipeline_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// finder passes its input on, with a detection in these frames.
type finder struct {
	in    []uint64
	delay time.Duration
}

func (finder) Spec() pipeline.Spec { return pipeline.Spec{Type: "finder"} }

func (f finder) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	find := func(_ context.Context, _ []*frame.Frame, out *frame.Frame) error {
		if time.Sleep(f.delay); slices.Contains(f.in, out.Seq) {
			out.Results.Detections = append(out.Results.Detections, frame.Detection{Class: int(out.Seq)})
		}
		return nil
	}
	start := func(*pipeline.Env) (pipeline.Worker, error) { return pipeline.WorkerFunc(find), nil }
	return pipeline.Contract{Passes: true, Work: pipeline.WorkFunc(start)}, nil
}

func TestResultsGatherAlongBranchesAndMeetOnce(t *testing.T) {
	var got, plain []rig.Picture
	g := pipeline.New()
	file := g.Add("file", markedSource(40))
	first := g.Add("first", finder{in: []uint64{1, 2}}, file)
	left, right := g.Add("left", finder{in: []uint64{2, 3}}, first), g.Add("right", finder{in: []uint64{2}}, first)
	g.Add("out", rig.Collect(&got), g.Add("join", relay{}, left, right))
	g.Add("plain", rig.Collect(&plain), file)
	stats := rig.Run(t, g)
	want := map[int]string{1: "first", 2: "first left right", 3: "left"}
	for i, p := range got {
		var stages []string
		for _, d := range p.Results.Detections {
			stages = append(stages, d.Stage)
		}
		if strings.Join(stages, " ") != want[i] || !plain[i].Results.Empty() {
			t.Errorf("frame %d has %+v, and beside the finders %+v", i, p.Results, plain[i].Results)
		}
	}
	for _, e := range stats.Edges {
		if e.Copied != 0 || e.Frames != 40 {
			t.Errorf("%+v", e)
		}
	}
}

func TestWhenGatesABranch(t *testing.T) {
	for name, c := range map[string]struct {
		source rig.Source
		watch  pipeline.Edge
		delay  time.Duration
		want   []uint64
	}{
		"a file waits for each verdict":       {markedSource(30), pipeline.Edge{}, 50 * ms, []uint64{3, 4, 12}},
		"a verdict stands for thinned frames": {markedSource(30), pipeline.Edge{MaxFPS: 5}, 50 * ms, []uint64{12, 13, 14, 15, 16, 17}},
		"a camera goes by the latest verdict": {liveSource(30, 100), pipeline.Edge{}, 3 * ms, []uint64{4, 5, 13}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var seen []uint64
				g := pipeline.New()
				g.Add("cam", c.source)
				c.watch.Stage = "cam"
				g.Add("motion", finder{[]uint64{3, 4, 12}, c.delay}, c.watch)
				g.Add("out", relay{sink: true, seen: &seen}, pipeline.Edge{Stage: "cam", When: "motion"})
				if e := edgeOf(t, rig.Run(t, g), "cam", "out"); !slices.Equal(seen, c.want) || e.Dropped != 0 || e.Skipped != uint64(30-len(seen)) {
					t.Errorf("it saw %v: %+v", seen, e)
				}
			})
		})
	}
}

func TestMaxFPSThinsOnlyWhatWhenLetsPass(t *testing.T) {
	for _, source := range []rig.Source{markedSource(60), liveSource(60, 30)} {
		synctest.Test(t, func(t *testing.T) {
			var seen []uint64
			g := pipeline.New()
			g.Add("motion", finder{in: []uint64{3, 4, 12, 50}}, g.Add("cam", source))
			g.Add("out", relay{sink: true, seen: &seen}, pipeline.Edge{Stage: "motion", When: "motion", MaxFPS: 1})
			if rig.Run(t, g); !slices.Equal(seen, []uint64{3, 50}) {
				t.Errorf("it saw %v", seen)
			}
		})
	}
}

func TestAWhenThatCannotOpenIsRefused(t *testing.T) {
	for when, want := range map[string]string{"motoin": `did you mean "motion"`, "end": "no results", "motion": "cycle", "mid": "cycle"} {
		g := pipeline.New()
		g.Add("cam", markedSource(1))
		g.Add("end", relay{sink: true}, g.Add("motion", finder{}, g.Add("mid", relay{}, pipeline.Edge{Stage: "cam", When: when})))
		if err := g.Validate(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("when: %s gives %v", when, err)
		}
	}
}
