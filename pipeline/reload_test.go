package pipeline_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// rigged is a camera that feeds a recording and a control branch, and perhaps one more sink.
type rigged struct {
	cam        webcam
	rec, extra writer
}

func (r rigged) graph(d *journal) *pipeline.Graph {
	g := pipeline.New()
	r.cam.journal, r.rec.journal, r.extra.journal = d, d, d
	cam := g.Add("cam", r.cam)
	g.Add("rec", r.rec, cam)
	g.Add("control", writer{journal: d}, cam)
	if r.extra.path != "" {
		g.Add("extra", r.extra, cam)
	}
	return g
}

func TestAReloadTouchesOnlyWhatHasChanged(t *testing.T) {
	for name, c := range map[string]struct {
		to         rigged
		err        string
		cams, recs int // openings
		gains      []string
	}{
		"nothing":             {cams: 1, recs: 1},
		"a control":           {to: rigged{cam: webcam{gain: 3}}, cams: 1, recs: 1, gains: []string{"set gain 3"}},
		"the camera's mode":   {to: rigged{cam: webcam{width: 2}}, cams: 2, recs: 1},
		"the recording":       {to: rigged{rec: writer{path: "b"}}, cams: 1, recs: 2},
		"one more stage":      {to: rigged{extra: writer{path: "b"}}, cams: 1, recs: 1},
		"a wrong control":     {to: rigged{cam: webcam{gain: -1}}, err: "cam: no such gain", cams: 1, recs: 1, gains: []string{"set gain 0"}},
		"a wrong mode":        {to: rigged{cam: webcam{width: -1}}, err: "cam: no such mode", cams: 2, recs: 1},
		"a wrong plan":        {to: rigged{cam: webcam{gain: 3}, rec: writer{path: "small"}}, err: "rec: the frames are too small", cams: 1, recs: 1, gains: []string{"set gain 3", "set gain 0"}},
		"a plan found wrong":  {to: rigged{cam: webcam{width: 2}, extra: writer{path: "small"}}, err: "extra: the frames are too small", cams: 3, recs: 1},
		"a stage that fails":  {to: rigged{cam: webcam{gain: 3}, extra: writer{path: "wrong"}}, err: "extra: it exists", cams: 1, recs: 1, gains: []string{"set gain 3", "set gain 0"}},
		"a change that fails": {to: rigged{rec: writer{path: "wrong", restarts: true}}, err: "rec: it exists", cams: 1, recs: 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newJournal()
				old, next := rigged{}.graph(d), c.to.graph(d)
				r := d.run(t, old, 10050*ms)
				time.Sleep(2050 * ms)
				if err := r.Reload(next); err != nil && err.Error() != c.err || (err == nil) != (c.err == "") || (r.Graph() == next) != (c.err == "") {
					t.Errorf("the reload gave %v", err)
				}
				if err := r.Wait(); err != nil {
					t.Fatal(err)
				}
				control := d.taken("control")
				if gap := longestGap(t, control); gap > time.Duration(c.cams)*100*ms+50*ms || len(control) < 101-2*c.cams || r.Stats().Stages["control"].Frames != uint64(len(control)) {
					t.Errorf("%d frames, with a gap of %v: %+v", len(control), gap, r.Stats().Stages["control"])
				}
				want := map[string]int{"open cam": c.cams, "close cam": c.cams, "open rec": c.recs, "close rec": c.recs, "open control": 1, "set gain": len(c.gains)}
				for _, gain := range c.gains {
					want[gain] = 1
				}
				d.expect(t, want)
				if !errors.Is(r.Reload(next), pipeline.ErrEnded) {
					t.Error("a run that has ended was reloaded")
				}
			})
		})
	}
}

func TestAStageThatIsRemovedAndAddedAgainKnowsThatItHasRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, with := newJournal(), rigged{extra: writer{path: "a"}}
		r := d.run(t, with.graph(d), 5*time.Second)
		time.Sleep(1050 * ms)
		if err := errors.Join(r.Reload(rigged{}.graph(d)), r.Reload(with.graph(d)), r.Wait()); err != nil {
			t.Fatal(err)
		}
		d.expect(t, map[string]int{"open extra again=false": 1, "open extra again=true": 1})
	})
}

func TestAReloadRevivesADisabledStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, g := newJournal(), pipeline.New()
		cam := g.Add("cam", webcam{journal: d})
		g.Add("rec", writer{journal: d, full: span{1, 2}}, cam).OnError = pipeline.DisableOnError
		g.Add("control", writer{journal: d}, cam)
		r := d.run(t, g, 10050*ms)
		time.Sleep(5050 * ms)
		if err := errors.Join(r.Reload(g), r.Wait()); err != nil || len(d.taken("rec")) != 9+50 {
			t.Errorf("%v, with %d frames", err, len(d.taken("rec")))
		}
	})
}

func TestTheWayBackOutlivesACameraThatHasGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newJournal()
		r := d.run(t, rigged{cam: webcam{absent: span{2.02, 5}}}.graph(d), 10*time.Second)
		time.Sleep(2050 * ms)
		if err := r.Reload(rigged{cam: webcam{width: -1}}.graph(d)); err == nil || r.Wait() != nil || len(d.taken("control")) < 60 {
			t.Errorf("the reload gave %v and the run %v, with %d frames", err, r.Wait(), len(d.taken("control")))
		}
	})
}

// However a graph behind a file is changed, and whether or not that works, its sink loses no frame.
func TestReloadsLoseNoFrameOfAFile(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			random, d := rand.New(rand.NewPCG(seed, 7)), newJournal()
			var seen []uint64
			source := rig.Source{Pictures: markedSource(1).Pictures, Frames: 400}
			build := func(broken bool) *pipeline.Graph {
				g := pipeline.New()
				in := g.Add("in", source)
				last := in
				for i := range random.IntN(3) {
					last = g.Add(fmt.Sprint("s", i), relay{}, pipeline.Edge{Stage: nameOf(i), Queue: random.IntN(3)})
				}
				join := pipeline.Contract{Join: []pipeline.Join{pipeline.BySequence, pipeline.Latest}[random.IntN(2)]}
				side := g.Add("side", relay{}, in)
				g.Add("end", relay{sink: true, seen: &seen, delay: 10 * ms, contract: join}, last, side)
				if broken {
					g.Add("extra", writer{journal: d, path: "wrong"}, in)
				}
				return g
			}
			r := d.run(t, build(false), time.Minute)
			for range 4 {
				time.Sleep(time.Duration(random.IntN(200)) * ms)
				if broken := random.IntN(3) == 0; (r.Reload(build(broken)) != nil) != broken {
					t.Errorf("seed %d: a reload had the wrong outcome", seed)
				}
			}
			if err := r.Wait(); err != nil || !slices.Equal(seen, counting(400)) {
				t.Errorf("seed %d: %v, with %v", seed, err, seen)
			}
		})
	}
}

// nameOf is the stage in front of the one with this number.
func nameOf(i int) string {
	if i == 0 {
		return "in"
	}
	return fmt.Sprint("s", i-1)
}
