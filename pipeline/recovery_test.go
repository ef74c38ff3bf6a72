package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// journal is what the stand-ins below have done, and the run's log.
type journal struct {
	mu    sync.Mutex
	lines []string
	metas map[string][]frame.Meta
	start time.Time
}

func newJournal() *journal { return &journal{metas: map[string][]frame.Meta{}, start: time.Now()} }

func (d *journal) Write(line []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, string(line))
	return len(line), nil
}

func (d *journal) note(format string, args ...any) { fmt.Fprintf(d, format, args...) }

func (d *journal) count(part string) (count int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, line := range d.lines {
		if strings.Contains(line, part) {
			count++
		}
	}
	return count
}

func (d *journal) expect(t *testing.T, counts map[string]int) {
	t.Helper()
	for part, want := range counts {
		if got := d.count(part); got != want {
			t.Errorf("%q stands %d times, not %d, in %q", part, got, want, d.lines)
		}
	}
}

func (d *journal) taken(stage string) []frame.Meta {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.metas[stage])
}

func (d *journal) now() time.Duration { return time.Since(d.start) }

func (d *journal) run(t *testing.T, g *pipeline.Graph, duration time.Duration) *pipeline.Run {
	return g.Start(t.Context(), pipeline.Options{Duration: duration, Log: slog.New(slog.NewTextHandler(d, nil))})
}

// span is a time in seconds of a journal.
type span struct{ from, to float64 }

func (s span) has(d *journal) bool { return d.now().Seconds() >= s.from && d.now().Seconds() < s.to }

// webcam is a live source at 10 fps whose clock starts afresh each time that it is opened.
type webcam struct {
	journal        *journal
	absent, frozen span
	network        bool
	width, gain    int
	grown          span // it is a pixel wider if it is opened then
}

func (c webcam) Spec() pipeline.Spec { return pipeline.Spec{Type: "webcam", Restarts: c.network} }

func (c webcam) Open(_ context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	if c.width < 0 {
		return nil, pipeline.KeyErrorf("width", "no such mode")
	} else if c.absent.has(c.journal) {
		return nil, errors.New("unplugged")
	}
	c.journal.note("open %s reopened=%v", env.Name, env.Reopened)
	f := frame.Format{Pixel: frame.Gray8, Size: image.Pt(8+c.width, 1)}
	if c.grown.has(c.journal) {
		f.Size.X++
	}
	return &webcamReader{webcam: c, name: env.Name, picture: rig.NewPicture(f).Frame(), opened: time.Now()}, nil
}

type webcamReader struct {
	webcam
	name    string
	picture *frame.Frame
	opened  time.Time
	frames  int
	stuck   bool
}

func (r *webcamReader) Read(ctx context.Context) (*frame.Frame, error) {
	r.frames = max(r.frames, int(time.Since(r.opened)/(100*ms)))
	next := time.After(time.Until(r.opened.Add(time.Duration(r.frames+1) * 100 * ms)))
	if r.stuck = r.stuck || r.frames > 0 && r.frozen.has(r.journal); r.stuck {
		next = nil
	}
	select {
	case <-next:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if r.absent.has(r.journal) {
		return nil, errors.New("unplugged")
	}
	f := frame.Borrow(func(*frame.Frame) {})
	f.Format, f.Buffer, f.Time, f.Captured = r.picture.Format, r.picture.Buffer, time.Duration(r.frames)*100*ms, time.Now()
	f.Packets = []frame.Packet{{PTS: f.Time, DTS: f.Time}}
	r.frames++
	return f.Retain(), nil
}

func (r *webcamReader) Retune(s pipeline.Stage) (bool, error) {
	c := s.(webcam)
	if c.width != r.width {
		return false, nil
	} else if c.gain < 0 {
		return false, pipeline.KeyErrorf("gain", "no such gain")
	}
	r.journal.note("set gain %d", c.gain)
	return true, nil
}

func (*webcamReader) Info() pipeline.SourceInfo { return pipeline.SourceInfo{Live: true, FPS: 10} }
func (*webcamReader) Progress() pipeline.Progress {
	return pipeline.Progress{DriverDropped: 1}
}

func (r *webcamReader) Close() error {
	r.journal.note("close %s", r.name)
	return nil
}

// writer is a sink with a file, on a disk that is full for a time.
type writer struct {
	journal  *journal
	full     span
	restarts bool
	path     string // "wrong" is refused at the start, and "small" by the plan
	hold     chan struct{}
	deaf     bool // it waits for hold whatever its context says
}

func (w writer) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "writer", Sink: true, Restarts: w.restarts}
}

type closer func() error

func (c closer) Close() error { return c() }

func (w writer) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	if w.path == "small" {
		return pipeline.Contract{}, errors.New("the frames are too small")
	}
	return pipeline.Contract{Blocks: true, Work: pipeline.WorkFunc(w.start)}, nil
}

func (w writer) start(env *pipeline.Env) (pipeline.Worker, error) {
	_, err := pipeline.Keep(env, func() (io.Closer, error) {
		if w.path == "wrong" {
			return nil, pipeline.KeyErrorf("path", "it exists")
		} else if w.full.has(w.journal) {
			return nil, errors.New("disk full")
		}
		w.journal.note("open %s again=%v", env.Name, env.Claim(env.Name))
		return closer(func() error { w.journal.note("close %s at %v", env.Name, w.journal.now()); return nil }), nil
	})
	return pipeline.WorkerFunc(func(ctx context.Context, in []*frame.Frame, _ *frame.Frame) error {
		f := in[0]
		switch {
		case w.full.has(w.journal) && w.hold != nil && w.deaf:
			<-w.hold
		case w.full.has(w.journal) && w.hold != nil:
			select {
			case <-w.hold:
			case <-ctx.Done():
				return ctx.Err()
			}
		case w.full.has(w.journal):
			return errors.New("disk full")
		case len(f.Packets) > 0 && f.Packets[0].PTS != f.Time:
			return fmt.Errorf("a frame at %v has a packet at %v", f.Time, f.Packets[0].PTS)
		}
		w.journal.mu.Lock()
		defer w.journal.mu.Unlock()
		w.journal.metas[env.Name] = append(w.journal.metas[env.Name], f.Meta)
		return nil
	}), err
}

// longestGap checks that numbers and times rise, and that times keep to the wall clock.
func longestGap(t *testing.T, metas []frame.Meta) (gap time.Duration) {
	t.Helper()
	for i := 1; i < len(metas); i++ {
		a, b := metas[i-1], metas[i]
		if b.Seq <= a.Seq || b.Time-a.Time != b.Captured.Sub(a.Captured) {
			t.Fatalf("%+v follows %+v", b, a)
		}
		gap = max(gap, b.Time-a.Time)
	}
	return gap
}

func stateOf(r *pipeline.Run, stage string) pipeline.State { return r.Stats().Stages[stage].State }

func TestALostCameraComesBackWhileTheOthersRunOn(t *testing.T) {
	for name, c := range map[string]struct {
		cam      webcam
		watchdog time.Duration
		gap      time.Duration // at most
		opens    int
		log      string
	}{
		"unplugged":       {cam: webcam{absent: span{2, 60}}, gap: 59 * time.Second, opens: 2, log: "unplugged; trying again"},
		"at another size": {cam: webcam{absent: span{2, 60}, grown: span{60, 99}}, gap: 59 * time.Second, opens: 2, log: "the format is now"},
		"frozen":          {cam: webcam{frozen: span{2, 3}}, gap: 2400 * ms, opens: 2, log: "no frame has come for 2s; trying again"},
		"its own limit":   {cam: webcam{frozen: span{2, 2.1}}, watchdog: 300 * ms, gap: 700 * ms, opens: 2, log: "no frame has come for 300ms"},
		"absent at first": {cam: webcam{absent: span{0, 60}, network: true}, gap: 100 * ms, opens: 1, log: "unplugged; trying again"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d, g := newJournal(), pipeline.New()
				c.cam.journal = d
				cam := g.Add("cam", c.cam)
				cam.Watchdog = c.watchdog
				g.Add("out", writer{journal: d}, cam)
				g.Add("control", writer{journal: d}, g.Add("other", webcam{journal: d}))
				r := d.run(t, g, 70050*ms)
				if time.Sleep(30 * time.Second); c.cam.absent.to > 0 && stateOf(r, "cam") != pipeline.Restarting {
					t.Errorf("it is %v while absent", stateOf(r, "cam"))
				}
				if err := r.Wait(); err != nil {
					t.Fatal(err)
				}
				out := d.taken("out")
				if gap := longestGap(t, out); gap > c.gap || len(out) < 90 || out[len(out)-1].Seq != uint64(len(out)-1) {
					t.Errorf("%d frames, with a gap of %v", len(out), gap)
				}
				if s := r.Stats().Stages["cam"]; len(d.taken("control")) != 700 || s.Errors == 0 || s.Errors > 80 || *s.DriverDropped != uint64(c.opens) {
					t.Errorf("the other branch has %d frames, and the camera %+v", len(d.taken("control")), s)
				}
				d.expect(t, map[string]int{"open cam": c.opens, "close cam": c.opens, "reopened=true": c.opens - 1, c.log: 1, "its frames are coming": 1, "open out": 1})
			})
		})
	}
}

// narrow takes only frames of the first width.
type narrow struct{ writer }

func (n narrow) Plan(in []pipeline.Feed, m *pipeline.Machine) (pipeline.Contract, error) {
	if in[0].Format.Size.X != 8 {
		return pipeline.Contract{}, pipeline.KeyErrorf("size", "too wide")
	}
	return n.writer.Plan(in, m)
}

func TestACameraThatReturnsInAFormatOfNoUseEndsNoOtherBranch(t *testing.T) {
	for name, cam := range map[string]webcam{
		"back": {absent: span{2, 5}, grown: span{5, 20}},
		"late": {absent: span{0, 5}, grown: span{5, 20}, network: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d, g := newJournal(), pipeline.New()
				cam.journal = d
				g.Add("out", narrow{writer{journal: d}}, g.Add("cam", cam))
				g.Add("control", writer{journal: d}, g.Add("other", webcam{journal: d}))
				if err := d.run(t, g, 30050*ms).Wait(); err != nil || len(d.taken("control")) != 300 || len(d.taken("out")) < 90 {
					t.Errorf("%v, with %d and %d frames", err, len(d.taken("control")), len(d.taken("out")))
				}
				d.expect(t, map[string]int{"its frames are now gray8 9x1, which the graph cannot take: out: too wide": 1})
			})
		})
	}
}

func TestWhatASourcesFailureDoes(t *testing.T) {
	for name, c := range map[string]struct {
		cam    webcam
		policy pipeline.OnError
		err    string
		state  pipeline.State
	}{
		"absent at first":              {cam: webcam{absent: span{0, 9}}, err: "cam: unplugged"},
		"absent at first, but awaited": {cam: webcam{absent: span{0, 9}}, policy: pipeline.RestartOnError, state: pipeline.Ended},
		"absent at first, and spared":  {cam: webcam{absent: span{0, 9}}, policy: pipeline.DisableOnError, state: pipeline.Disabled},
		"a wrong key":                  {cam: webcam{width: -1, network: true}, err: "cam: no such mode"},
		"lost, stop":                   {cam: webcam{absent: span{1, 9}}, policy: pipeline.StopOnError, err: "cam: unplugged"},
		"frozen, stop":                 {cam: webcam{frozen: span{1, 9}}, policy: pipeline.StopOnError, err: "cam: no frame has come for 2s"},
		"lost, disable":                {cam: webcam{absent: span{1, 9}}, policy: pipeline.DisableOnError, state: pipeline.Disabled},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d, g := newJournal(), pipeline.New()
				c.cam.journal = d
				cam := g.Add("cam", c.cam)
				cam.OnError = c.policy
				g.Add("out", writer{journal: d}, cam)
				g.Add("control", writer{journal: d}, g.Add("other", webcam{journal: d}))
				r := d.run(t, g, 20050*ms)
				if err := r.Wait(); c.err != "" && fmt.Sprint(err) != c.err {
					t.Errorf("the run gave %v", err)
				} else if c.err == "" && (err != nil || stateOf(r, "cam") != c.state || len(d.taken("control")) != 200) {
					t.Errorf("%v, with the camera %v and %d other frames", err, stateOf(r, "cam"), len(d.taken("control")))
				}
			})
		})
	}
}

func TestWhatAStagesFailureDoes(t *testing.T) {
	for name, c := range map[string]struct {
		sink   writer
		policy pipeline.OnError
		err    string
		opens  int
	}{
		"auto":                  {sink: writer{full: span{1, 30}}, err: "rec: disk full"},
		"auto for a recording":  {sink: writer{full: span{1, 30}, restarts: true}, opens: 2},
		"full from the start":   {sink: writer{full: span{0, 30}, restarts: true}, opens: 1},
		"a wrong key":           {sink: writer{path: "wrong", restarts: true}, err: "rec: it exists"},
		"stop":                  {sink: writer{full: span{1, 30}, restarts: true}, policy: pipeline.StopOnError, err: "rec: disk full"},
		"restart":               {sink: writer{full: span{1, 30}}, policy: pipeline.RestartOnError, opens: 2},
		"disable":               {sink: writer{full: span{1, 30}}, policy: pipeline.DisableOnError, opens: 1},
		"disable, at the start": {sink: writer{path: "wrong"}, policy: pipeline.DisableOnError},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d, g := newJournal(), pipeline.New()
				c.sink.journal = d
				cam := g.Add("cam", webcam{journal: d})
				g.Add("rec", c.sink, cam).OnError = c.policy
				g.Add("control", writer{journal: d}, cam)
				r := d.run(t, g, 40050*ms)
				if err := r.Wait(); c.err != "" || err != nil {
					if fmt.Sprint(err) != c.err {
						t.Errorf("the run gave %v", err)
					}
					return
				}
				stats, written := r.Stats(), d.taken("rec")
				if edge := stats.Edges[0]; len(d.taken("control")) != 400 || edge.Frames+edge.DroppedBy["stage_down"] != 400 {
					t.Errorf("the control branch has %d frames, and the other %+v", len(d.taken("control")), edge)
				}
				if c.policy != pipeline.DisableOnError && (len(written) < 68 || stats.Stages["rec"].Error != "disk full") {
					t.Errorf("%d frames were written: %+v", len(written), stats.Stages["rec"])
				}
				d.expect(t, map[string]int{"open rec": c.opens, "close rec": c.opens, "level=ERROR": 1, "open rec again=true": max(c.opens-1, 0)})
			})
		})
	}
}

func TestARecordingOfAFileStopsTheRun(t *testing.T) {
	g := pipeline.New()
	g.Add("rec", writer{journal: newJournal(), full: span{0, 99}, restarts: true}, g.Add("in", markedSource(3)))
	if err := g.Run(t.Context()); fmt.Sprint(err) != "rec: disk full" {
		t.Errorf("the run gave %v", err)
	}
}

func TestARunWithNothingLeftToDoFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, g := newJournal(), pipeline.New()
		cam := g.Add("cam", webcam{journal: d})
		g.Add("a", writer{journal: d, full: span{1, 9}}, cam).OnError = pipeline.DisableOnError
		g.Add("b", writer{journal: d, full: span{2, 9}}, cam).OnError = pipeline.DisableOnError
		if err := d.run(t, g, time.Minute).Wait(); fmt.Sprint(err) != "b: disk full" {
			t.Errorf("the run gave %v", err)
		}
	})
}

// Whatever frames the branches of a join fail at, it gets exactly the rest, and nothing waits for ever.
func TestAJoinGetsTheFramesThatNoBranchFailedAt(t *testing.T) {
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) {
			random, g := rand.New(rand.NewPCG(seed, 6)), pipeline.New()
			in, want := g.Add("in", markedSource(40)), counting(40)
			var ends []pipeline.Input
			for b := range 2 + random.IntN(2) {
				last := in
				for s := range 1 + random.IntN(2) {
					bad := []uint64{random.Uint64N(40), random.Uint64N(40), random.Uint64N(40)}
					want = slices.DeleteFunc(want, func(seq uint64) bool { return slices.Contains(bad, seq) })
					last = g.Add(fmt.Sprintf("s%d-%d", b, s), relay{delay: time.Duration(random.IntN(3)) * ms, fail: func(seq uint64) error {
						if seq == bad[0] {
							panic("broken")
						} else if slices.Contains(bad, seq) {
							return errors.New("broken")
						}
						return nil
					}}, last)
					last.OnError = pipeline.RestartOnError
				}
				ends = append(ends, last)
			}
			var seen []uint64
			g.Add("join", relay{sink: true, seen: &seen}, ends...)
			if err := g.Start(t.Context(), pipeline.Options{Duration: time.Minute}).Wait(); err != nil || !slices.Equal(seen, want) {
				t.Errorf("seed %d: %v, with %v in place of %v", seed, err, seen, want)
			}
		})
	}
}

func TestAStageThatHangsIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, g, hold := newJournal(), pipeline.New(), make(chan struct{})
		cam := g.Add("cam", webcam{journal: d})
		g.Add("stuck", writer{journal: d, full: span{1, 2}, hold: hold}, cam)
		g.Add("control", writer{journal: d}, cam)
		r := d.run(t, g, 10050*ms)
		if time.Sleep(7 * time.Second); stateOf(r, "stuck") != pipeline.Hung || stateOf(r, "control") != pipeline.Running {
			t.Errorf("the stages are %+v", r.Stats().Stages)
		}
		if err := r.Reload(g); err == nil || !strings.HasPrefix(err.Error(), "stuck: it hangs") {
			t.Errorf("the reload gave %v", err)
		}
		close(hold)
		if time.Sleep(time.Second); stateOf(r, "stuck") != pipeline.Running || r.Wait() != nil || len(d.taken("control")) != 100 {
			t.Errorf("%v, with %+v", r.Wait(), r.Stats().Stages)
		}
		d.expect(t, map[string]int{`has been at one frame for 5s" stage=stuck`: 1, "it has gone on": 1})
	})
}

func TestAWatchdogFailsAStage(t *testing.T) {
	for policy, want := range map[pipeline.OnError]string{pipeline.AutoOnError: "stuck: it took more than 500ms over one frame", pipeline.RestartOnError: "<nil>"} {
		synctest.Test(t, func(t *testing.T) {
			d, g := newJournal(), pipeline.New()
			g.Add("stuck", writer{journal: d, full: span{1, 1.2}, hold: make(chan struct{})}, g.Add("cam", webcam{journal: d})).Recovery =
				pipeline.Recovery{OnError: policy, Watchdog: 500 * ms}
			if err := d.run(t, g, 5*time.Second).Wait(); fmt.Sprint(err) != want || err == nil && len(d.taken("stuck")) < 40 {
				t.Errorf("%v gave %v after %d frames", policy, err, len(d.taken("stuck")))
			}
		})
	}
}

func TestAStageThatNeverReturnsKeepsNoFileOpenAndNoRunGoing(t *testing.T) {
	for _, watchdog := range []time.Duration{0, time.Second} {
		synctest.Test(t, func(t *testing.T) {
			d, g, hold := newJournal(), pipeline.New(), make(chan struct{})
			defer close(hold)
			cam := g.Add("cam", webcam{journal: d})
			g.Add("stuck", writer{journal: d, full: span{1, 2}, hold: hold, deaf: true}, cam).Watchdog = watchdog
			g.Add("rec", writer{journal: d}, cam)
			err := d.run(t, g, 10*time.Second).Wait()
			if err == nil || !strings.HasPrefix(err.Error(), "stuck: it hangs") || d.now() > 17*time.Second || watchdog > 0 && d.now() > 7*time.Second {
				t.Errorf("the run gave %v after %v", err, d.now())
			}
			d.expect(t, map[string]int{"close rec": 1})
		})
	}
}
