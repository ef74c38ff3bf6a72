package cuda

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tegra"
	"github.com/eglpipe/eglpipe/pipeline"
)

// flaky fails at every third frame, after it has enqueued its work.
type flaky struct{ Convert }

func (f flaky) Plan(in []pipeline.Feed, m *pipeline.Machine) (pipeline.Contract, error) {
	c, err := f.Convert.Plan(in, m)
	work := c.Work
	c.Work = pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) {
		w, err := work.Start(env)
		return flakyWorker{w}, err
	})
	return c, err
}

type flakyWorker struct{ pipeline.Worker }

func (w flakyWorker) Process(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
	if err := w.Worker.Process(ctx, in, out); err != nil || out.Seq%3 != 1 {
		return err
	}
	return errBroken
}

// The frames around a failure and a reload are whole, whatever the failed one was attached or presented to.
func TestRestartsAndReloadsOnEveryEdge(t *testing.T) {
	const frames = 30
	pictures := []rig.Picture{noise(frame.RGBA, image.Pt(66, 34), 1), noise(frame.RGBA, image.Pt(66, 34), 2)}
	edges := []pipeline.Edge{{Via: frame.EGLStream}, {Via: frame.EGLImage}}
	for _, m := range rig.Memories {
		edges = append(edges, pipeline.Edge{Via: frame.Direct, Memory: m})
	}
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for _, e := range edges {
			t.Run(fmt.Sprintf("%s,%s", e.Via, e.Memory), func(t *testing.T) {
				halfway, seen := make(chan struct{}), 0
				build := func(e pipeline.Edge, pause bool) *pipeline.Graph {
					g := &pipeline.Graph{Backend: b}
					g.Add("swap", Convert{frame.BGRA}, g.Add("in", rig.Source{Pictures: pictures, Frames: frames}))
					read := e.Memory
					if e.Stage = "swap"; read == frame.DeviceMemory { // which the sink would be given as it is
						read = frame.Host
					}
					g.Add("back", flaky{Convert{frame.RGBA}}, e).OnError = pipeline.RestartOnError
					g.Add("sink", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
						if seen++; pause && seen == 4 {
							close(halfway)
						}
						if pause && seen >= 4 {
							time.Sleep(50 * time.Millisecond) // so that the reload finds frames left
						}
						for y := range f.Format.Size.Y {
							if !bytes.Equal(f.Row(0, y), pictures[f.Seq%2].Frame().Row(0, y)) {
								return fmt.Errorf("frame %d is wrong in row %d", f.Seq, y)
							}
						}
						return nil
					}), pipeline.Edge{Stage: "back", Memory: read})
					return g
				}
				run := build(e, true).Start(t.Context(), pipeline.Options{})
				select {
				case <-halfway:
				case <-run.Done():
				}
				if err := errors.Join(run.Reload(build(e, false)), run.Wait()); err != nil || seen != frames*2/3 {
					t.Errorf("%v, with %d frames", err, seen)
				}
			})
		}
	})
}

func TestRestartsKeepTegrasRules(t *testing.T) {
	tegra.Rerun(t, func(tegra.Board) string { return "^TestRestartsAndReloadsOnEveryEdge$/cuda/(direct,managed|eglstream)" })
}
