package capture

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// vigil is a run of one live source, whose times must rise through every loss.
type vigil struct {
	testing.TB
	*pipeline.Run
	corner *atomic.Value // the start of the latest frame's last row
}

func keepVigil(t testing.TB, s pipeline.Source, watchdog time.Duration) vigil {
	v := vigil{TB: t, corner: new(atomic.Value)}
	v.Run = v.graph(s, watchdog).Start(context.WithoutCancel(t.Context()), pipeline.Options{})
	t.Cleanup(func() {
		if v.Stop(); v.Wait() != nil {
			t.Error(v.Wait())
		}
	})
	return v
}

func (v vigil) graph(s pipeline.Source, watchdog time.Duration) *pipeline.Graph {
	g := pipeline.New()
	cam := g.Add("cam", s)
	cam.Watchdog = watchdog
	shown, decoded := time.Duration(-1), time.Duration(-1)
	g.Add("out", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		if f.Time <= shown {
			v.Errorf("frame %d is at %v, after one at %v", f.Seq, f.Time, shown)
		}
		for _, p := range f.Packets {
			if p.DTS <= decoded {
				v.Errorf("frame %d has a packet at %v, after one at %v", f.Seq, p.DTS, decoded)
			}
			decoded = p.DTS
		}
		shown = f.Time
		v.corner.Store([3]byte(f.Row(0, f.Format.Size.Y-1)))
		return nil
	}), cam)
	return g
}

func (v vigil) until(what string, done func(cam pipeline.StageStats) bool) {
	v.Helper()
	for deadline := time.Now().Add(time.Minute); !done(v.Stats().Stages["cam"]); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) || v.Stats().Stages["cam"].State == pipeline.Ended {
			v.Fatalf("no %s, with %+v", what, v.Stats().Stages["cam"])
		}
	}
}

// failure waits for the next.
func (v vigil) failure() {
	v.Helper()
	before := v.Stats().Stages["cam"].Errors
	v.until("failure", func(cam pipeline.StageStats) bool { return cam.Errors > before })
}

func (v vigil) frames(n uint64) {
	v.Helper()
	before := v.Stats().Stages["cam"].Frames
	v.until("frames", func(cam pipeline.StageStats) bool { return cam.Frames >= before+n })
}
