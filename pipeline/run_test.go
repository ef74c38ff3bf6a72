package pipeline_test

import (
	"context"
	"errors"
	"image"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

func TestWaysToEndARun(t *testing.T) {
	for name, c := range map[string]struct {
		options pipeline.Options
		act     func(r *pipeline.Run, cancel func())
		frames  int
		err     error
	}{
		"frames":   {options: pipeline.Options{Frames: 7}, frames: 7},
		"duration": {options: pipeline.Options{Duration: 55 * ms}, frames: 6},
		"stop":     {act: func(r *pipeline.Run, _ func()) { r.Stop() }, frames: 4},
		"cancel":   {act: func(_ *pipeline.Run, cancel func()) { cancel() }, err: context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var seen []uint64
				closed := 0
				g := pipeline.New()
				g.Add("cam", liveSource(100, 100))
				g.Add("end", relay{sink: true, seen: &seen, closed: &closed, delay: time.Second}, pipeline.Edge{Stage: "cam", Queue: 50})
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				r := g.Start(ctx, c.options)
				if time.Sleep(35 * ms); c.act != nil {
					c.act(r, cancel)
				}
				if err := r.Wait(); !errors.Is(err, c.err) || !slices.Equal(seen, counting(c.frames)) || closed != 1 {
					t.Errorf("%v, with frames %v and %d closes", err, seen, closed)
				}
			})
		})
	}
}

// faulty is a source that gives some frames, and then does what it is told.
type faulty struct {
	rig.Source
	good int
	then func(ctx context.Context) error
}

type faultyReader struct {
	pipeline.Reader
	faulty *faulty
}

func (s faulty) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	r, err := s.Source.Open(ctx, env)
	return faultyReader{r, &s}, err
}

func (r faultyReader) Read(ctx context.Context) (*frame.Frame, error) {
	if r.faulty.good--; r.faulty.good < 0 {
		return nil, r.faulty.then(ctx)
	}
	return r.Reader.Read(ctx)
}

func TestASilentSourceIsNamedAndStallsNoOtherPart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := pipeline.New()
		g.Add("starved", relay{sink: true}, g.Add("dead", faulty{Source: markedSource(1), then: func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}}))
		g.Add("fed", relay{sink: true}, g.Add("cam", liveSource(100, 10)))
		var log strings.Builder
		start, r := time.Now(), g.Start(t.Context(), pipeline.Options{Duration: time.Minute, Log: slog.New(slog.NewTextHandler(&log, nil))})
		if err := r.Wait(); err != nil || time.Since(start) != time.Minute {
			t.Errorf("%v after %v", err, time.Since(start))
		}
		if stats := r.Stats(); stats.Stages["fed"].Frames != 100 || len(stats.Stages) != 4 || strings.Count(log.String(), "stage=dead") != 2 {
			t.Errorf("%+v\n%s", stats, &log)
		}
		if _, err := g.Plan(t.Context(), nil); err == nil || !strings.HasPrefix(err.Error(), "dead: no frame came within") {
			t.Errorf("planning gave %v", err)
		}
	})
}

func TestFramesBeforeASourcesFailureArrive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen []uint64
		cut := errors.New("cut off")
		g := pipeline.New()
		g.Add("end", relay{sink: true, seen: &seen, delay: time.Second}, g.Add("file", faulty{markedSource(20), 9, func(context.Context) error { return cut }}))
		if err := g.Run(t.Context()); !errors.Is(err, cut) || err.Error() != "file: cut off" || !slices.Equal(seen, counting(9)) {
			t.Errorf("%v, with frames %v", err, seen)
		}
	})
}

func TestAFailureNamesItsStage(t *testing.T) {
	for want, fail := range map[string]func(uint64) error{
		"middle: disk full":             func(uint64) error { return errors.New("disk full") },
		"middle: panic at run_test.go:": func(seq uint64) error { return []error{}[seq] },
		"middle: a stage of its chain ended the goroutine": func(uint64) error {
			runtime.Goexit()
			return nil
		},
	} {
		closed := 0
		g := pipeline.New()
		g.Add("end", relay{sink: true, closed: &closed}, g.Add("middle", relay{fail: fail}, g.Add("file", markedSource(100))))
		if err := g.Run(t.Context()); err == nil || !strings.HasPrefix(err.Error(), want) || closed != 1 {
			t.Errorf("got %v and %d closes, want %q", err, closed, want)
		}
	}
}

func TestANewFormatPausesNoOtherPart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		changing := markedSource(3)
		changing.Pictures[2] = rig.NewPicture(frame.Format{Pixel: frame.Gray8, Size: image.Pt(1, 1)})
		g := pipeline.New()
		g.Add("slow", relay{sink: true, delay: time.Second}, g.Add("changing", changing))
		g.Add("end", relay{sink: true}, g.Add("cam", liveSource(500, 100)))
		if got := rig.Run(t, g).Stages["end"]; got.Frames != 500 || got.FPS != 100 {
			t.Errorf("%+v", got)
		}
	})
}

func TestANewFormatDrainsAndPlansAgain(t *testing.T) {
	changing := rig.Source{}
	for i, width := range []int{64, 64, 48, 128, 128, 128, 64} {
		changing.Pictures = append(changing.Pictures, rig.Noise(frame.Format{Pixel: frame.Gray8, Size: image.Pt(width, 4)}, byte(i)))
	}
	var got []rig.Picture
	var steady []uint64
	g := pipeline.New()
	first, second := g.Add("changing", changing), g.Add("steady", markedSource(200))
	g.Add("end", rig.Collect(&got), first)
	g.Add("other", relay{sink: true, seen: &steady}, second)
	g.Add("both", relay{sink: true, contract: pipeline.Contract{Join: pipeline.Each}}, first, second)
	if stats := rig.Run(t, g); stats.Stages["end"].Frames != 7 || !slices.Equal(steady, counting(200)) {
		t.Fatalf("%+v; the other source gave %v", stats.Stages["end"], steady)
	}
	for i, want := range changing.Pictures {
		if p := got[i]; p.Format != want.Format || !slices.Equal(p.Planes[0], want.Planes[0]) ||
			p.Seq != uint64(i) || p.Source != "changing" || p.View.SourceSize != want.Format.Size {
			t.Errorf("frame %d is %s, %+v", i, p.Format, p.Meta)
		}
	}
}
