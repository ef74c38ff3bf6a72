package frame_test

import (
	"slices"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
)

func TestOverlapIsIntersectionOverUnion(t *testing.T) {
	for other, want := range map[frame.Box]float64{{0, 0, 4, 2}: 1, {2, 1, 6, 3}: 2.0 / 14, {4, 0, 8, 2}: 0, {9, 9, 10, 10}: 0, {1, 1, 1, 1}: 0} {
		if got := other.Overlap(frame.Box{0, 0, 4, 2}); got != want {
			t.Errorf("%v: got %g, want %g", other, got, want)
		}
	}
}

func TestMergeKeepsTrackIDsWhicheverBranchHasThem(t *testing.T) {
	branch := func(shift float64, ids ...int) *frame.Results {
		r := &frame.Results{}
		for i, id := range ids { // neighbours overlap by more than half
			x := shift + 3*float64(i)
			r.Detections = append(r.Detections, frame.Detection{Stage: "net", Box: frame.Box{x, 0, x + 10, 10}, Track: id})
		}
		return r
	}
	for name, c := range map[string]struct {
		first, second *frame.Results
		want          []int
	}{
		"the first":          {branch(0, 7, 8, 0), branch(0, 0, 0, 0), []int{7, 8, 0}},
		"the second":         {branch(0, 0, 0, 0), branch(0, 7, 0, 8), []int{7, 0, 8}},
		"both":               {branch(0, 7, 0, 0), branch(0, 7, 0, 8), []int{7, 0, 8}},
		"two trackers":       {branch(0, 7, 0), branch(0, 1, 0), []int{7, 0}},
		"an earlier frame's": {branch(1, 0, 0), branch(0, 7, 8), []int{7, 8}},
		"another thing's":    {branch(50, 0), branch(0, 7), []int{0}},
	} {
		c.first.Merge(c.second)
		var got []int
		for _, d := range c.first.Detections {
			got = append(got, d.Track)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
