package vision_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/tagscene"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/vision"
)

func TestEveryTagOfAPadGivesTheOneLandingPoint(t *testing.T) {
	pad := vision.AprilTag{Decimate: 1, TagSize: 0.1, Tags: map[int]vision.PadTag{
		1: {Size: 0.6, Offset: [2]float64{0.5, -0.2}}, 2: {Offset: [2]float64{-0.02, 0.04}}, 3: {Size: 0.05, Offset: [2]float64{0.5, -0.2}},
	}}
	large, small := tagscene.Print(t, "tag36h11", 1, 0.6, 0.5, -0.2), tagscene.Print(t, "tag36h11", 2, 0.1, -0.02, 0.04)
	nested, stranger := tagscene.Print(t, "tag36h11", 3, 0.05, 0.5, -0.2), tagscene.Print(t, "tag36h11", 9, 0.8, -0.8, 0)
	misplaced := tagscene.Print(t, "tag36h11", 2, 0.1, -0.2, 0.3)
	camera, rotation := tagscene.NewCamera(tagBarrel), tagscene.Turn(0, 0.3).Mul(tagscene.Turn(2, 0.4))
	overNested := rotation.Apply([3]float64{-0.5, 0.2, 0})
	overNested[2] += 0.25
	for _, c := range []struct {
		name        string
		position    [3]float64
		printed     []tagscene.Tag
		found, lead int // lead is 0 for no target
	}{
		{"from afar", [3]float64{0.2, 0.1, 5}, []tagscene.Tag{large, nested}, 1, 1},
		{"two at once", [3]float64{-0.4, 0, 1.7}, []tagscene.Tag{large, small}, 2, 1},
		{"close by", [3]float64{0, 0, 0.4}, []tagscene.Tag{large, small, nested}, 1, 2},
		{"the nested one", overNested, []tagscene.Tag{large, small, nested}, 1, 3},
		{"beside a larger stranger", [3]float64{0, 0, 3.5}, []tagscene.Tag{large, stranger}, 2, 1},
		{"a stranger alone", [3]float64{0, 0, 3.5}, []tagscene.Tag{stranger}, 1, 0},
		{"one that is out of place", [3]float64{-0.3, 0, 1.7}, []tagscene.Tag{large, misplaced}, 2, 1},
		{"nothing", [3]float64{0, 0, 1}, nil, 0, 0},
	} {
		r := tagsThrough(tagBarrel, pad).run(t, camera.Render(rotation, c.position, c.printed...))[0]
		got := r.Target
		if len(r.Tags) != c.found || got.ID != c.lead || got.Valid != (c.lead != 0) {
			t.Errorf("%s: %d tags and %+v", c.name, len(r.Tags), got)
		} else if got.Valid && !(rangeMiss(got.Pose.Position, c.position) < 0.02 && directionMiss(got.Direction, c.position) < 0.01 && degreesApart(got.Pose.Rotation, rotation) < 3) {
			t.Errorf("%s: %+v, want %.3f", c.name, got, c.position)
		}
	}
}

func TestTheTargetHasWhatTheSizeAndCalibrationAllow(t *testing.T) {
	position := [3]float64{0.5, -0.2, 0.6}
	facing := tagscene.Turn(1, math.Atan2(0.5, 0.6)).Mul(tagscene.Turn(0, math.Atan2(0.2, math.Hypot(0.5, 0.6))))
	picture := tagscene.NewCamera(tagFisheye).Render(facing, position, tagscene.Print(t, "tag36h11", 4, 0.2, 0, 0))
	for _, s := range []vision.AprilTag{{}, {Tags: map[int]vision.PadTag{4: {}}}} {
		r := tagsThrough(tagFisheye, s).run(t, picture)[0]
		if got := r.Target; !got.Valid || got.Pose.Valid || r.Tags[0].Pose.Valid || !(directionMiss(got.Direction, position) < 0.001) || math.Abs(got.Size-0.245) > 0.003 {
			t.Errorf("without a size: %+v", got)
		}
		if r = tagsThrough(nil, s).run(t, picture)[0]; len(r.Tags) != 1 || r.Target != (frame.Target{}) {
			t.Errorf("without a calibration: %+v and %+v", r.Tags, r.Target)
		}
	}
}

func TestWithoutAPadTheTargetKeepsToOneTag(t *testing.T) {
	camera := tagscene.NewCamera(tagPinhole)
	pair := func(first, second float64) []tagscene.Tag {
		return []tagscene.Tag{tagscene.Print(t, "tag36h11", 1, first, -0.25, 0), tagscene.Print(t, "tag36h11", 2, second, 0.25, 0)}
	}
	at := [3]float64{0, 0, 1}
	r := tagsThrough(tagPinhole, vision.AprilTag{}).run(t,
		camera.Render(frame.Identity(), at, pair(0.19, 0.2)...), camera.Render(frame.Identity(), at, pair(0.2, 0.19)...), camera.Render(frame.Identity(), at, pair(0.2, 0.2)[0]))
	if got := [3]int{r[0].Target.ID, r[1].Target.ID, r[2].Target.ID}; got != [3]int{2, 2, 1} {
		t.Errorf("the targets are %v, want 2, 2 and 1", got)
	}
}

func TestThePlanSaysThatAMountDoesNotLookDown(t *testing.T) {
	for rotation, want := range map[frame.Matrix]bool{{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}: true, {{0, -1, 0}, {1, 0, 0}, {0, 0, 1}}: false} {
		view := &frame.View{Camera: tagPinhole, Mount: &frame.Mount{Rotation: rotation}}
		c, err := vision.AprilTag{}.Plan([]pipeline.Feed{{Format: frame.Format{Pixel: frame.Gray8, Size: tagPinhole.Size}, View: view}}, nil)
		if err != nil || strings.Contains(fmt.Sprint(c.Notes), "does not look down") != want {
			t.Errorf("%v gives %q, %v", rotation, c.Notes, err)
		}
	}
}
