package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

func failsFrom(first uint64) func(uint64) error {
	return func(seq uint64) error {
		if seq >= first {
			return errors.New("broken")
		}
		return nil
	}
}

// tiles goes on without some of its inputs, as a mosaic does.
type tiles struct{ relay }

func (tiles) Spec() pipeline.Spec { return pipeline.Spec{Type: "tiles", MaxInputs: 4, Partial: true} }

var newSource = pipeline.Contract{Join: pipeline.Latest, NewSource: true}

// feed is a webcam that is not reopened by default.
type feed struct{ webcam }

type feedReader struct{ pipeline.Reader }

func (f feed) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	r, err := f.webcam.Open(ctx, env)
	return feedReader{r}, err
}

func (feedReader) Info() pipeline.SourceInfo {
	return pipeline.SourceInfo{Live: true, FPS: 10, NoReopen: true}
}

func TestAReloadOutlivesASourceThatAMosaicHasLost(t *testing.T) {
	for back, want := range map[float64]string{2: "<nil>", 99: "lost: unplugged"} {
		synctest.Test(t, func(t *testing.T) {
			d, g := newJournal(), pipeline.New()
			lost := g.Add("lost", feed{webcam{journal: d, absent: span{1, back}}})
			g.Add("out", writer{journal: d}, g.Add("all", tiles{relay{contract: newSource}}, g.Add("cam", webcam{journal: d}), lost))
			r := d.run(t, g, 10*time.Second)
			time.Sleep(3 * time.Second)
			if reloaded, err := r.Reload(g), r.Wait(); fmt.Sprint(reloaded) != want || fmt.Sprint(err) != want || d.now() < 10*time.Second {
				t.Errorf("the reload gave %v, and the run %v after %v", reloaded, err, d.now())
			}
		})
	}
}

func TestAReloadIsRefusedWhileAStageBeginsToHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, g, hold := newJournal(), pipeline.New(), make(chan struct{})
		cam := g.Add("cam", webcam{journal: d})
		g.Add("stuck", writer{journal: d, full: span{1, 2}, hold: hold}, cam)
		g.Add("control", writer{journal: d}, cam)
		r := d.run(t, g, 20050*ms)
		time.Sleep(2 * time.Second)
		if err := r.Reload(g); !strings.HasPrefix(fmt.Sprint(err), "stuck: it hangs") {
			t.Errorf("the reload gave %v", err)
		}
		if close(hold); r.Wait() != nil || len(d.taken("control")) != 200 {
			t.Errorf("%v, with %d frames", r.Wait(), len(d.taken("control")))
		}
	})
}

func TestAFailedTrialLosesNoFrameOfAFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen []uint64
		old, next := pipeline.New(), pipeline.New()
		for _, g := range []*pipeline.Graph{old, next} {
			g.Add("end", relay{sink: true, seen: &seen, delay: 10 * ms}, g.Add("in", markedSource(100)))
		}
		next.Add("extra", relay{sink: true, fail: failsFrom(20)}, pipeline.Edge{Stage: "in"})
		r := newJournal().run(t, old, time.Minute)
		time.Sleep(55 * ms)
		if err := r.Reload(next); fmt.Sprint(err) != "extra: broken" || r.Wait() != nil || !slices.Equal(seen, counting(100)) {
			t.Errorf("the reload gave %v and the run %v, with %v", err, r.Wait(), seen)
		}
	})
}

func TestTheWayBackRemembersWhatTheWrongGraphLacked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, wrong := newJournal(), pipeline.New()
		wrong.Add("extra", writer{journal: d, path: "wrong"}, wrong.Add("other", webcam{journal: d}))
		r := rigged{}.graph(d).Start(t.Context(), pipeline.Options{Frames: 50})
		time.Sleep(2050 * ms)
		if err := r.Reload(wrong); err == nil || r.Wait() != nil {
			t.Fatalf("the reload gave %v and the run %v", err, r.Wait())
		}
		if s := r.Stats(); len(d.taken("rec")) != 50 || s.Stages["rec"].Frames != 50 || edgeOf(t, s, "cam", "rec").Frames != 50 {
			t.Errorf("%d frames, counted as %d", len(d.taken("rec")), s.Stages["rec"].Frames)
		}
		longestGap(t, d.taken("rec"))
		d.expect(t, map[string]int{"open rec again=false": 1, "open rec again=true": 1})
	})
}

func TestStatesFollowAReloadAndItsStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newJournal()
		old, next := rigged{}.graph(d), rigged{}.graph(d)
		old.Add("out", writer{journal: d}, old.Add("in", markedSource(3)))
		next.Add("out", writer{journal: d}, next.Add("in", webcam{journal: d}))
		r := d.run(t, old, 2400*ms)
		time.Sleep(2050 * ms)
		go r.Reload(next) //nolint:errcheck // the run is stopped in its trial
		if time.Sleep(300 * ms); stateOf(r, "out") != pipeline.Running {
			t.Errorf("a stage with new frames is %v", stateOf(r, "out"))
		}
		if err := r.Wait(); err != nil || stateOf(r, "rec") != pipeline.Ended {
			t.Errorf("the run gave %v, and a stage is %v", err, stateOf(r, "rec"))
		}
	})
}

func TestAPusherOutlivesAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newJournal()
		build := func() *pipeline.Graph {
			g := pipeline.New()
			g.Add("out", writer{journal: d}, g.Add("in", pipeline.Inlet{Device: func(bool) (frame.Device, error) { return nil, errors.New("none") }}))
			return g
		}
		r := d.run(t, build(), time.Minute)
		p, err := r.Pusher("in")
		for range 3 {
			err = errors.Join(err, r.Reload(build()), p.Push(t.Context(), image.NewGray(image.Rect(0, 0, 8, 1)), pipeline.Stamp{}))
		}
		if p.Close(); errors.Join(err, r.Wait()) != nil || len(d.taken("out")) != 3 {
			t.Errorf("%v, with %d frames", err, len(d.taken("out")))
		}
	})
}

// jammed is a sink whose file cannot be closed.
type jammed struct{ hold chan struct{} }

func (jammed) Spec() pipeline.Spec { return pipeline.Spec{Type: "jammed", Sink: true} }

func (j jammed) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	return pipeline.Contract{Work: j}, nil
}

func (j jammed) Start(env *pipeline.Env) (pipeline.Worker, error) {
	_, err := pipeline.Keep(env, func() (closer, error) { return func() error { <-j.hold; return nil }, nil })
	return pipeline.WorkerFunc(func(context.Context, []*frame.Frame, *frame.Frame) error { return nil }), err
}

func TestACloseThatHangsHoldsUpNoReloadOrStopForEver(t *testing.T) {
	for _, reload := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			d, hold := newJournal(), make(chan struct{})
			defer close(hold)
			g := pipeline.New()
			g.Add("jam", jammed{hold}, g.Add("in", liveSource(20, 10)))
			r := d.run(t, g, 30*time.Second)
			if time.Sleep(time.Second); !reload {
				if err := r.Wait(); !strings.HasPrefix(fmt.Sprint(err), "jam: it hangs") || d.now() < 30*time.Second {
					t.Errorf("the run gave %v after %v", err, d.now())
				}
			} else if err := errors.Join(r.Reload(rigged{}.graph(d)), r.Wait()); err != nil || len(d.taken("control")) < 150 {
				t.Errorf("%v, with %d frames", err, len(d.taken("control")))
			}
			d.expect(t, map[string]int{"has been closing for 10s": 1})
		})
	}
}
