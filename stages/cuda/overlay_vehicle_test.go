package cuda

import (
	"context"
	"image"
	"image/color"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// drawnHalved draws the results of a 600x600 source on a grey picture of half that size.
func drawnHalved(h *harness, r frame.Results) *image.RGBA {
	in := flatRGBA(image.Pt(300, 300), color.Gray{Y: 100})
	view := &frame.View{SourceSize: image.Pt(600, 600), Steps: []frame.Step{{Matrix: frame.Matrix{{2, 0, 0.5}, {0, 2, 0.5}, {0, 0, 1}}}}}
	c := plan(h.t, Overlay{}, pipeline.Feed{Format: in.Format, View: view})
	return asImage(h.process("overlay", pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) {
		w, err := c.Work.Start(env)
		h.must(err)
		h.t.Cleanup(func() { h.must(w.Close()) })
		return pipeline.WorkerFunc(func(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
			in[0].Results, out.Results = r, r // as a run would merge them
			return w.Process(ctx, in, out)
		}), nil
	}), c.Format, in, 0))
}

func TestOverlayDrawsTracksTagsFlowAndObstacles(t *testing.T) {
	r := frame.Results{
		Detections: []frame.Detection{{Box: frame.Box{400, 100, 450, 150}, Track: 3}, {Box: frame.Box{500, 100, 550, 150}, Track: 4}},
		Tags:       []frame.Tag{{Corners: [4][2]float64{{200, 200}, {200, 100}, {100, 100}, {100, 200}}}},
		Flow:       frame.Flow{Valid: true, Shift: [2]float64{-20, 0}, Quality: 1},
		Obstacles:  frame.Obstacles{Valid: true, Max: 12},
	}
	for i := range r.Obstacles.Distances {
		r.Obstacles.Distances[i] = float32(math.NaN())
	}
	r.Obstacles.Distances[0], r.Obstacles.Distances[18] = float32(math.Inf(1)), 6
	got := drawnHalved(newHarness(t, pipeline.CPU), r)
	grey, dark, red := color.RGBA{100, 100, 100, 255}, color.RGBA{31, 31, 31, 255}, color.RGBA{255, 48, 48, 255}
	for what, c := range map[string]struct {
		x, y int
		want color.RGBA
	}{
		"track 3": {200, 65, color.RGBA{255, 128, 224, 255}}, "track 4": {250, 65, color.RGBA{255, 144, 64, 255}},
		"the tag's side": {50, 75, color.RGBA{64, 216, 255, 255}}, "its first corner": {102, 102, red}, "another corner": {47, 102, grey},
		"the end of the flow": {111, 150, color.RGBA{255, 208, 32, 255}}, "beyond it": {106, 150, grey}, "its other side": {160, 150, grey},
		"clear ahead": {250, 205, color.RGBA{64, 255, 64, 255}}, "an obstacle on the right": {273, 250, red},
		"behind that": {285, 250, dark}, "unknown on the left": {225, 250, dark},
	} {
		if have := got.RGBAAt(c.x, c.y); have != c.want {
			t.Errorf("%s, at (%d, %d), is %v, want %v", what, c.x, c.y, have, c.want)
		}
	}
	tag := frame.Tag{ID: 7, Pose: frame.Pose{Valid: true, Position: [3]float64{1, -2, 2}}}
	if got := string(appendLabel(appendTag(nil, &tag), &frame.Detection{Label: ", car", Track: 3, Score: 0.5})); got != "tag 7: 3.00 m, car #3 50%" {
		t.Errorf("the labels are %q", got)
	}
}

func TestOverlayOutlivesResultsThatAreNoNumbers(t *testing.T) {
	h := newHarness(t, pipeline.CPU)
	for _, v := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), 1e300, -1e30} {
		got := drawnHalved(h, frame.Results{
			Tags:      []frame.Tag{{Corners: [4][2]float64{{v, v}, {v, 0}}, Pose: frame.Pose{Valid: true, Position: [3]float64{v}}}},
			Flow:      frame.Flow{Valid: true, Shift: [2]float64{v, 0}, Quality: 1},
			Obstacles: frame.Obstacles{Valid: true, Max: v, Distances: [72]float32{float32(v)}},
		})
		if have := got.RGBAAt(60, 100); have != (color.RGBA{100, 100, 100, 255}) {
			t.Errorf("%v paints the background %v", v, have)
		}
	}
}

// steering is a slow stage whose results for a vehicle hold their frame's number.
type steering struct{}

func (steering) Spec() pipeline.Spec { return pipeline.Spec{Type: "steering"} }

func (steering) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	return pipeline.Contract{Passes: true, Work: pipeline.WorkerFunc(func(_ context.Context, _ []*frame.Frame, out *frame.Frame) error {
		time.Sleep(80 * time.Millisecond)
		r, n := &out.Results, float64(out.Seq)
		r.Target, r.Obstacles, r.Flow = frame.Target{Valid: true, Size: n}, frame.Obstacles{Valid: true, Max: n}, frame.Flow{Valid: true, Quality: n}
		return nil
	})}, nil
}

func TestOverlayPassesOnNoEarlierFramesResultsToSteerBy(t *testing.T) {
	for _, join := range []OverlayJoin{JoinLatest, JoinSequence} {
		synctest.Test(t, func(t *testing.T) {
			var got []rig.Picture
			g := &pipeline.Graph{Backend: pipeline.CPU}
			cam := g.Add("cam", rig.Source{Pictures: []rig.Picture{flatRGBA(image.Pt(64, 16), color.Black)}, Frames: 12, Live: true})
			g.Add("sink", rig.Collect(&got), g.Add("draw", Overlay{Join: join}, cam, g.Add("find", steering{}, cam)))
			if rig.Run(t, g); len(got) == 0 {
				t.Fatal("no frame came")
			}
			for _, p := range got {
				r := &p.Results
				for of, valid := range map[*float64]bool{&r.Target.Size: r.Target.Valid, &r.Obstacles.Max: r.Obstacles.Valid, &r.Flow.Quality: r.Flow.Valid} {
					if valid && *of != float64(p.Seq) || !valid && join == JoinSequence {
						t.Fatalf("%v: frame %d has a result of %g, which is valid: %v", join, p.Seq, *of, valid)
					}
				}
			}
		})
	}
}
