package vision_test

import (
	"context"
	"image"
	"math"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/tagscene"
	"github.com/eglpipe/eglpipe/pipeline"
)

var (
	tagFrame   = image.Pt(400, 300)
	tagPinhole = &frame.Camera{Size: tagFrame, K: frame.Matrix{{340, 0, 203.2}, {0, 338, 147.6}, {0, 0, 1}}}
	tagBarrel  = &frame.Camera{Size: tagFrame, K: tagPinhole.K, Lens: frame.PlumbBob, D: [8]float64{-0.28, 0.074, 0.002, -0.001}}
	tagFisheye = &frame.Camera{Size: tagFrame, K: frame.Matrix{{150, 0, 197.5}, {0, 151, 152}, {0, 0, 1}}, Lens: frame.Fisheye, D: [8]float64{0.01, -0.004}}
)

// tagTrial is a chain from an inlet, whose last stage finds tags.
type tagTrial struct {
	inlet    pipeline.Inlet
	backend  pipeline.Backend
	chain    []pipeline.Stage
	attitude *frame.Quaternion
}

func (trial tagTrial) try(t testing.TB, pictures ...image.Image) (results []frame.Results, _ *pipeline.Run, _ error) {
	t.Helper()
	tagscene.Need(t)
	g := &pipeline.Graph{Backend: trial.backend}
	last := g.Add("cam", trial.inlet)
	for _, s := range trial.chain {
		last = g.Add(s.Spec().Type, s, last)
	}
	g.Add("got", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		results = append(results, f.Results.Clone())
		return nil
	}), last)
	run, now := g.Start(t.Context(), pipeline.Options{}), time.Now()
	if trial.attitude != nil {
		run.Vehicle().SetAttitude(now, *trial.attitude)
	}
	if pusher, err := run.Pusher("cam"); err == nil {
		for _, picture := range pictures {
			if pusher.Push(t.Context(), picture, pipeline.Stamp{Captured: now}) != nil {
				break // Wait gives the cause
			}
		}
		pusher.Close()
	}
	err := run.Wait()
	return results, run, err
}

func (trial tagTrial) run(t testing.TB, pictures ...image.Image) []frame.Results {
	t.Helper()
	results, _, err := trial.try(t, pictures...)
	if err != nil || len(results) != len(pictures) {
		t.Fatalf("%d results of %d pictures: %v", len(results), len(pictures), err)
	}
	return results
}

func tagsThrough(camera *frame.Camera, chain ...pipeline.Stage) tagTrial {
	return tagTrial{inlet: pipeline.Inlet{Camera: camera}, chain: chain}
}

// rangeMiss is the distance between two points, as a share of the second's from the camera.
func rangeMiss(got, want [3]float64) float64 {
	return math.Hypot(math.Hypot(got[0]-want[0], got[1]-want[1]), got[2]-want[2]) / math.Hypot(math.Hypot(want[0], want[1]), want[2])
}

// degreesApart is the angle of the rotation from one to the other.
func degreesApart(got frame.Quaternion, want frame.Matrix) float64 {
	m := got.Matrix().Mul(want.Transposed())
	return math.Acos(min((m[0][0]+m[1][1]+m[2][2]-1)/2, 1)) * 180 / math.Pi
}

// directionMiss is the angle between a unit direction and the way to a point, in radians.
func directionMiss(got, point [3]float64) float64 {
	length := math.Hypot(math.Hypot(point[0], point[1]), point[2])
	return rangeMiss([3]float64{got[0] * length, got[1] * length, got[2] * length}, point)
}

// cornerMiss is the furthest that a corner lies from where a camera sees it, in pixels.
func cornerMiss(tag frame.Tag, camera *frame.Camera, size float64, rotation frame.Matrix, position [3]float64) (worst float64) {
	for i, c := range [][3]float64{{-size / 2, size / 2}, {size / 2, size / 2}, {size / 2, -size / 2}, {-size / 2, -size / 2}} {
		c = rotation.Apply(c)
		x, y := camera.Project([3]float64{c[0] + position[0], c[1] + position[1], c[2] + position[2]})
		worst = max(worst, math.Hypot(tag.Corners[i][0]-x, tag.Corners[i][1]-y))
	}
	return worst
}
