package tracker

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// thing gives its centre at a time in seconds, and whether it is seen. Its box is 40 pixels square.
type thing func(t float64) (x, y float64, seen bool)

func straight(x, y, vx, vy, hides, returns float64) thing {
	return func(t float64) (float64, float64, bool) { return x + vx*t, y + vy*t, t < hides || t >= returns }
}

func newTracker() *Tracker {
	return &Tracker{LostAfter: time.Second, Follows: func(*frame.Detection) bool { return true }}
}

// follow shows things for 3 s, in any order, at uneven times and with a pixel of noise on each edge.
// It returns the number of ids that were given, and fails if two things had one.
func follow(t *testing.T, seed uint64, things []thing) int {
	random, tracker, owners := rand.New(rand.NewPCG(seed, 0)), newTracker(), map[int]string{}
	for now := 0.0; now < 3; now += 0.005 + 0.12*random.Float64()*random.Float64() {
		var found []frame.Detection
		for _, i := range random.Perm(len(things)) {
			if x, y, seen := things[i](now); seen {
				box := frame.Box{x - 20, y - 20, x + 20, y + 20}
				for edge := range box {
					box[edge] += random.NormFloat64()
				}
				found = append(found, frame.Detection{Label: string(rune('a' + i)), Box: box}) // which the tracker does not read
			}
		}
		tracker.Update(time.Duration(now*float64(time.Second)), found)
		for _, d := range found {
			if owner, ok := owners[d.Track]; d.Track == 0 || ok && owner != d.Label {
				t.Fatalf("seed %d, at %.2f s: %s has the id %d of %q", seed, now, d.Label, d.Track, owner)
			}
			owners[d.Track] = d.Label
		}
	}
	return len(owners)
}

func TestIDsAreStable(t *testing.T) {
	for name, c := range map[string]struct {
		things []thing
		ids    int
	}{
		"side by side":                    {[]thing{straight(0, 0, 100, 0, 0, 0), straight(0, 30, 100, 0, 0, 0), straight(45, 0, 100, 0, 0, 0)}, 3},
		"hidden for two of its lengths":   {[]thing{straight(0, 0, 150, 0, 1, 1.6)}, 1},
		"hidden for too long":             {[]thing{straight(0, 0, 0, 0, 1, 2.1)}, 2},
		"crossing, with one behind":       {[]thing{straight(0, 0, 100, 0, 0, 0), straight(300, 0, -100, 0, 1.35, 1.65)}, 2},
		"crossing, with both seen":        {[]thing{straight(0, 0, 100, 0, 0, 0), straight(300, 12, -100, 0, 0, 0)}, 2},
		"passing behind one that stands":  {[]thing{straight(150, 0, 0, 0, 0, 0), straight(0, 0, 100, 0, 1.25, 1.75)}, 2},
		"faster than its length a frame":  {[]thing{straight(0, 0, 600, 0, 0, 0)}, 1},
		"one leaves, another comes afar":  {[]thing{straight(0, 0, 0, 0, 1, 9), straight(200, 0, 0, 0, 0, 1.2)}, 2},
		"round a circle":                  {[]thing{func(t float64) (float64, float64, bool) { return 60 * math.Cos(2*t), 60 * math.Sin(2*t), true }}, 1},
		"bouncing straight off something": {[]thing{func(t float64) (float64, float64, bool) { return 70 * math.Abs(t-1.5), 0, true }}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(100) {
				if got := follow(t, seed, c.things); got != c.ids {
					t.Fatalf("seed %d: %d ids, want %d", seed, got, c.ids)
				}
			}
		})
	}
}

func TestWhatContinuesATrack(t *testing.T) {
	box := frame.Box{0, 0, 40, 40}
	for name, c := range map[string]struct {
		next frame.Detection
		at   int // milliseconds
		want int
	}{
		"another class in its place": {frame.Detection{Class: 1, Box: box}, 1100, 1},
		"another class beside it":    {frame.Detection{Class: 1, Box: frame.Box{30, 0, 70, 40}}, 1100, 2},
		"another stage's":            {frame.Detection{Stage: "faces", Box: box}, 1100, 2},
		"a far smaller thing":        {frame.Detection{Box: frame.Box{18, 18, 22, 22}}, 1100, 2},
		"a clock that starts again":  {frame.Detection{Box: box}, 0, 2},
		"a box that is no number":    {frame.Detection{Box: frame.Box{math.NaN(), 0, 40, 40}}, 1100, 0},
	} {
		tracker, next := newTracker(), []frame.Detection{c.next}
		tracker.Update(time.Second, []frame.Detection{{Box: box}})
		if tracker.Update(time.Duration(c.at)*time.Millisecond, next); next[0].Track != c.want {
			t.Errorf("%s got the id %d, want %d", name, next[0].Track, c.want)
		}
	}
}

func TestTrackingAllocatesNothing(t *testing.T) {
	tracker, now := newTracker(), time.Duration(0)
	found := []frame.Detection{{Box: frame.Box{0, 0, 9, 9}}, {Box: frame.Box{5, 0, 14, 9}}}
	if n := testing.AllocsPerRun(100, func() { now += time.Millisecond; tracker.Update(now, found) }); n > 0 {
		t.Errorf("%g allocations a frame", n)
	}
}
