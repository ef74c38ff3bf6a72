package pipeline_test

import (
	"context"
	"encoding/binary"
	"errors"
	"image"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

func startPeeked(t *testing.T, g *pipeline.Graph) (context.Context, *pipeline.Run) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 20*time.Second)
	run := g.Start(ctx, pipeline.Options{})
	t.Cleanup(func() {
		defer cancel()
		if run.Stop(); run.Wait() != nil {
			t.Error(run.Wait())
		}
	})
	return ctx, run
}

func endlessSource() rig.Source {
	s := liveSource(100, 1000)
	s.Frames = 1 << 30
	return s
}

// The pool behind the relay has one buffer, so a look that held it would stop the graph.
func TestPeekedFramesAreTheCallersOwn(t *testing.T) {
	g := pipeline.New()
	source := markedSource(5000)
	source.Frames = 1 << 30
	first := g.Add("first", relay{depths: []uint32{0}, bad: func(error) {}}, g.Add("cam", source))
	g.Add("last", relay{sink: true}, first)
	ctx, run := startPeeked(t, g)

	for stage, depth := range map[string]uint64{"first": 1, "last": 1} {
		var kept []*frame.Frame
		for range 20 {
			f, err := run.Peek(ctx, stage)
			if err != nil {
				t.Fatal(err)
			}
			kept = append(kept, f)
		}
		for i, f := range kept {
			if got := binary.LittleEndian.Uint64(f.Row(0, 0)); got != f.Seq|depth<<32 || i > 0 && f.Seq <= kept[i-1].Seq || f.Source != "cam" {
				t.Errorf("look %d at %s gave frame %d of %q, marked %#x", i, stage, f.Seq, f.Source, got)
			}
		}
		if got := run.Stats().Stages[stage].PeekCopies; got != 20 {
			t.Errorf("%s counts %d copies for 20 looks", stage, got)
		}
	}
	if got := run.Stats().Stages["cam"].PeekCopies; got != 0 {
		t.Errorf("nobody looked at cam, but it counts %d copies", got)
	}
}

func TestPeeksThatGiveUpSurviveNewFormatsAndLoseNoFrame(t *testing.T) {
	const frames = 400
	source := rig.Source{Frames: frames}
	for i := range 40 {
		source.Pictures = append(source.Pictures, rig.Noise(frame.Format{Pixel: frame.Gray8, Size: image.Pt(8+i/10, 4)}, byte(i)))
	}
	var seen []uint64
	g := pipeline.New()
	g.Add("sink", relay{sink: true, seen: &seen, delay: 100 * time.Microsecond}, g.Add("cam", source))
	ctx, run := startPeeked(t, g)

	var viewers sync.WaitGroup
	for viewer := range 4 {
		viewers.Go(func() {
			for i := 0; ; i++ {
				brief, cancel := context.WithTimeout(ctx, time.Duration(i%20)*50*time.Microsecond)
				f, err := run.Peek(brief, []string{"cam", "sink"}[viewer%2])
				cancel()
				if err == nil {
					if want := source.Pictures[f.Seq%40]; f.Format != want.Format || !slices.Equal(rig.Snapshot(f).Planes[0], want.Planes[0]) {
						t.Errorf("frame %d is wrong", f.Seq)
					}
					f.Release()
				} else if !errors.Is(err, pipeline.ErrNoPicture) {
					t.Error(err)
				} else if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
					return
				}
			}
		})
	}
	viewers.Wait()
	if err := run.Wait(); err != nil || !slices.Equal(seen, counting(frames)) {
		t.Errorf("%d of %d frames arrived: %v", len(seen), frames, err)
	}
}

// undecoded is a source whose frames have no planes.
type undecoded struct{ rig.Source }

type undecodedReader struct{ pipeline.Reader }

func (s undecoded) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	r, err := s.Source.Open(ctx, env)
	return undecodedReader{r}, err
}

func (r undecodedReader) Info() pipeline.SourceInfo {
	return pipeline.SourceInfo{Live: true, Codec: frame.H264, NoPixels: true}
}

func TestPeekSaysWhyThereIsNoPicture(t *testing.T) {
	g := pipeline.New()
	cam, full := g.Add("cam", endlessSource()), func(uint64) error { return errors.New("the disk is full") }
	g.Add("off", relay{sink: true, fail: full}, cam).OnError = pipeline.DisableOnError
	g.Add("again", relay{sink: true, fail: full}, cam).OnError = pipeline.RestartOnError
	g.Add("gated", relay{sink: true}, pipeline.Edge{Stage: "cam", When: "cam"})
	g.Add("relay", relay{sink: true, contract: pipeline.Contract{Access: pipeline.Untouched}}, g.Add("net", undecoded{endlessSource()}))
	ctx, run := startPeeked(t, g)
	for s := run.Stats().Stages; ctx.Err() == nil && (s["off"].Errors == 0 || s["again"].Errors == 0); s = run.Stats().Stages {
		time.Sleep(time.Millisecond)
	}
	check := func(stage, want string) {
		t.Helper()
		brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		defer cancel()
		if _, err := run.Peek(brief, stage); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, pipeline.ErrNoPicture) != (stage != "cma") {
			t.Errorf("%s: got %v, want %q", stage, err, want)
		}
	}
	check("cma", `did you mean "cam"?`)
	check("off", "off is disabled: the disk is full")
	check("again", "again is restarting: the disk is full")
	check("gated", "no frame has come to gated")
	check("net", "net is not decoded")
	check("relay", "net is not decoded")
	if run.Stop(); run.Wait() == nil {
		check("cam", "has ended")
	}
}

func TestPeekFollowsAReload(t *testing.T) {
	graph := func(name string) *pipeline.Graph {
		g := pipeline.New()
		cam := g.Add("cam", endlessSource())
		g.Add(name, relay{sink: true}, pipeline.Edge{Stage: "cam", When: "cam"})
		g.Add("sink", relay{sink: true}, cam)
		return g
	}
	ctx, run := startPeeked(t, graph("old"))
	if _, err := run.Peek(ctx, "sink"); err != nil {
		t.Fatal(err)
	}
	waiting := make(chan error)
	go func() {
		_, err := run.Peek(ctx, "old")
		waiting <- err
	}()
	if err := run.Reload(graph("new")); err != nil {
		t.Error(err)
	}
	if err := <-waiting; err == nil || !strings.Contains(err.Error(), `there is no stage "old"`) {
		t.Errorf("a look at a stage that was removed gave %v", err)
	}
	if _, err := run.Peek(ctx, "sink"); err != nil || run.Stats().Stages["sink"].PeekCopies != 2 {
		t.Errorf("after the reload: %v, with %d copies", err, run.Stats().Stages["sink"].PeekCopies)
	}
}

// fusing is an operator that fuses with its like, and counts its open workers.
type fusing struct{ open *atomic.Int32 }

func (fusing) Spec() pipeline.Spec { return pipeline.Spec{Type: "fusing"} }

func (f fusing) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	return pipeline.Contract{Format: in[0].Format, Work: f}, nil
}

func (f fusing) Fuse(pipeline.Work) (pipeline.Work, bool) { return f, true }

func (f fusing) Start(*pipeline.Env) (pipeline.Worker, error) {
	f.open.Add(1)
	return f, nil
}

func (fusing) Process(context.Context, []*frame.Frame, *frame.Frame) error { return nil }

func (f fusing) Close() error {
	f.open.Add(-1)
	return nil
}

func TestWhatAPeekOpensIsClosedOnceNobodyLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stage, g := fusing{new(atomic.Int32)}, pipeline.New()
		g.Add("second", stage, g.Add("first", stage, g.Add("cam", liveSource(1000, 10))))
		ctx, run := startPeeked(t, g)
		expect := func(when string, want int32) {
			if got := stage.open.Load(); got != want {
				t.Errorf("%s, %d workers are open, want %d", when, got, want)
			}
		}
		for _, pause := range []time.Duration{4 * time.Second, 6 * time.Second, 0} {
			if _, err := run.Peek(ctx, "first"); err != nil {
				t.Fatal(err)
			}
			if time.Sleep(pause); pause < 5*time.Second {
				expect("soon after a look", 2)
			} else {
				expect("long after a look", 1)
			}
		}
		run.Stop()
		<-run.Done()
		expect("after the run", 0)
	})
}
