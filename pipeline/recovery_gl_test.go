package pipeline_test

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
	"github.com/eglpipe/eglpipe/internal/glwork"
	"github.com/eglpipe/eglpipe/pipeline"
)

// screen is a display whose textures belong to its window, on a server that is gone for a time.
type screen struct {
	journal *journal
	gone    span
	breaks  string // "draw" or "upload" is what notices that
}

func (screen) Spec() pipeline.Spec { return pipeline.Spec{Type: "screen", Sink: true, Restarts: true} }

func (s screen) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	return pipeline.Contract{Blocks: true, Work: glwork.Work{Screen: &pipeline.Screen{Images: true}, Begin: s.start}}, nil
}

func (s screen) start(env *pipeline.Env, _ frame.Via) (pipeline.Worker, error) {
	w, err := pipeline.Keep(env, func() (*window, error) {
		s.journal.note("try window")
		return &window{screen: s}, s.notice(s.breaks)
	})
	return struct {
		pipeline.Worker
		driver.ImageAllocator
	}{pipeline.WorkerFunc(w.draw), w}, err
}

func (s screen) notice(call string) error {
	if s.gone.has(s.journal) && call == s.breaks {
		return io.ErrClosedPipe
	}
	return nil
}

type window struct {
	screen
	textures atomic.Int32
}

type texture struct{ *window }

func (w *window) AllocImage(frame.Format, bool) (frame.Buffer, error) {
	w.textures.Add(1)
	return frame.Buffer{Memory: frame.DeviceMemory, Owner: texture{w}}, nil
}

func (t texture) Upload(*frame.Frame) error { return t.notice("upload") }

func (t texture) Free() error {
	t.textures.Add(-1)
	return t.notice(t.breaks)
}

func (w *window) draw(_ context.Context, in []*frame.Frame, _ *frame.Frame) error {
	if own, ok := in[0].Owner.(texture); !ok || own.window != w {
		w.journal.note("misuse: another window's texture")
	}
	w.journal.note("drawn")
	return w.notice("draw")
}

func (w *window) Close() error {
	if w.textures.Load() != 0 {
		w.journal.note("misuse: closed before its textures")
	}
	return nil
}

func TestADisplayThatOwnsItsInputsBuffersRestarts(t *testing.T) {
	for name, s := range map[string]screen{
		"drawing fails":     {gone: span{1, 30}, breaks: "draw"},
		"uploading fails":   {gone: span{1, 30}, breaks: "upload"},
		"gone at the start": {gone: span{0, 30}, breaks: "draw"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d, g := newJournal(), pipeline.New()
				s.journal, g.Strict = d, true
				cam := g.Add("cam", webcam{journal: d})
				g.Add("screen", s, pipeline.Edge{Stage: "cam", Via: frame.EGLImage})
				g.Add("control", relay{sink: true, fail: func(uint64) error { d.note("steered"); return nil }}, cam)
				r := d.run(t, g, 40050*ms)
				if time.Sleep(20 * time.Second); stateOf(r, "screen") != pipeline.Restarting || r.Plan().Edges[0].Via == frame.EGLImage {
					t.Errorf("it is %v, with %+v", stateOf(r, "screen"), r.Plan().Edges[0])
				}
				if err := r.Wait(); err != nil || d.count("drawn") < 67 || d.count("try window") > 20 || r.Plan().Edges[0].Via != frame.EGLImage {
					t.Errorf("%v, with %d frames after %d tries, by %v", err, d.count("drawn"), d.count("try window"), r.Plan().Edges[0].Via)
				}
				d.expect(t, map[string]int{"steered": 400, "misuse": 0, "level=ERROR": 1, "it works again": 1})
			})
		})
	}
}
