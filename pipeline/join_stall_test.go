package pipeline_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

func TestAJoinReadsTheStageThatItsWhenNames(t *testing.T) {
	for _, c := range []pipeline.Contract{tiled, led} {
		synctest.Test(t, func(t *testing.T) {
			var met []string
			g := pipeline.New()
			found := g.Add("found", finder{in: []uint64{6}}, g.Add("file", timed{at: every(10, 0, 90), fps: 100}))
			g.Add("join", meeting{c, &met}, g.Add("slow", relay{delay: ms}, found), pipeline.Edge{Stage: "file", When: "found"}, found)
			rig.Run(t, g)
			if got := strings.Join(met, ", "); got != "0 - 0, 10 - 10, 20 - 20, 30 - 30, 40 - 40, 50 - 50, 60 60 60, 70 60 70, 80 60 80" {
				t.Errorf("%s met", got)
			}
		})
	}
}

func TestAWaitingEdgeDoesNotStopTheCameraThatLeads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var met []string
		g := pipeline.New()
		g.Add("all", relay{}, g.Add("cam", timed{at: every(40, 0, 2500), live: true, fps: 25}))
		few := g.Add("few", relay{delay: ms}, pipeline.Edge{Stage: "all", MaxFPS: 1})
		g.Add("join", meeting{led, &met}, few, pipeline.Edge{Stage: "all", OnFull: pipeline.WaitOnFull})
		if rig.Run(t, g); strings.Join(met, ", ") != "0 0, 1000 1000, 2000 2000" {
			t.Errorf("%q met", met)
		}
	})
}

func TestAFileCannotMeetTilesOfSomeOfItsFrames(t *testing.T) {
	for name, c := range map[string]struct {
		maxFPS       float64
		live, second bool
		refused      bool
	}{
		"some frames":     {maxFPS: 5, refused: true},
		"every frame":     {},
		"a live source":   {maxFPS: 5, live: true},
		"a second source": {maxFPS: 5, second: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var inner, outer []string
				g, source := pipeline.New(), timed{at: every(40, 0, 1000), live: c.live, fps: 25}
				beside := g.Add("file", source)
				if c.second {
					beside = g.Add("again", source)
				}
				g.Add("outer", meeting{tiled, &outer}, g.Add("inner", meeting{tiled, &inner}, pipeline.Edge{Stage: "file", MaxFPS: c.maxFPS}), beside)
				err := g.Run(t.Context())
				if c.refused && !strings.Contains(fmt.Sprint(err), "inner leaves out frames of a file that file brings") || !c.refused && (err != nil || len(outer) < 25) {
					t.Errorf("%q met: %v", outer, err)
				}
			})
		})
	}
}
