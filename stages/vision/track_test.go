package vision_test

import (
	"context"
	"image"
	"slices"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/vision"
)

// scripted passes its first input on, with the detections of a function.
type scripted func(f *frame.Frame) []frame.Detection

func (scripted) Spec() pipeline.Spec { return pipeline.Spec{Type: "scripted", MaxInputs: 2} }

func (s scripted) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	return pipeline.Contract{Passes: true, Work: pipeline.WorkerFunc(func(_ context.Context, _ []*frame.Frame, out *frame.Frame) error {
		out.Results.Detections = append(out.Results.Detections, s(out)...)
		return nil
	})}, nil
}

func TestIDsOutliveANewPlanAndAJoinWithAnUntrackedBranch(t *testing.T) {
	small, large := image.Pt(100, 20), image.Pt(400, 80)
	g := pipeline.New()
	net := g.Add("net", scripted(func(f *frame.Frame) []frame.Detection {
		thing := func(class int, label string, score, x float64) frame.Detection {
			k := float64(f.Format.Size.X) / 100
			x += float64(f.Seq)
			return frame.Detection{Class: class, Label: label, Score: score, Box: frame.Box{k * x, k * 5, k * (x + 10), k * 15}}
		}
		found := []frame.Detection{thing(2, "car", 0.9, 10), thing(0, "person", 0.9, 30), thing(7, "truck", 0.9, 50), thing(2, "car", 0.4, 70)}
		if f.Seq > 0 { // new ids would now come in another order, or not at all
			slices.Reverse(found)
			found[3].Score = 0.4
		}
		return found
	}), g.Add("cam", noiseOf(small, small, large, large, small)))
	ids := g.Add("ids", vision.Track{Threshold: 0.5, Classes: []string{"Car", "7"}}, net)
	var got []rig.Picture
	g.Add("got", rig.Collect(&got), g.Add("join", scripted(func(*frame.Frame) []frame.Detection { return nil }), net, ids))
	if rig.Run(t, g); len(got) != 5 {
		t.Fatalf("%d frames arrived", len(got))
	}
	for i, p := range got {
		var tracks []int
		for _, d := range p.Results.Detections {
			tracks = append(tracks, d.Track)
		}
		if i > 0 {
			slices.Reverse(tracks)
		}
		if want := []int{1, 0, 2, 0}; !slices.Equal(tracks, want) {
			t.Errorf("frame %d has the ids %v, want %v", i, tracks, want)
		}
	}
}

func TestThePlanSaysWhenFramesAreTooFarApartToTrack(t *testing.T) {
	for _, c := range []struct {
		fps       float64
		lostAfter time.Duration
		want      []string
	}{
		{fps: 30},
		{fps: 0},
		{fps: 0.5, lostAfter: 5 * time.Second},
		{fps: 1, want: []string{"at 1 fps, ids are lost between two frames; raise lost_after from 1s"}},
		{fps: 30, lostAfter: 20 * time.Millisecond, want: []string{"at 30 fps, ids are lost between two frames; raise lost_after from 20ms"}},
	} {
		planned, err := vision.Track{LostAfter: c.lostAfter}.Plan([]pipeline.Feed{{FPS: c.fps}}, &pipeline.Machine{})
		if err != nil || !slices.Equal(planned.Notes, c.want) {
			t.Errorf("%+v gave %q and %v", c, planned.Notes, err)
		}
	}
}
