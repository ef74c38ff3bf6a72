package frame

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestFromSourceUndoesToSource(t *testing.T) {
	k := Matrix{{400, 0, 320}, {0, 410, 240}, {0, 0, 1}}
	rays, _ := k.Inverse()
	random := rand.New(rand.NewPCG(1, 2))
	for _, lens := range []*Camera{
		{K: k, Lens: PlumbBob, D: [8]float64{-0.28, 0.07, 0.002, -0.001}},
		{K: k, Lens: Rational, D: [8]float64{0.6, -0.1, 0, 0, 0.01, 0.9, 0.05, 0.02}},
		{K: Matrix{{-400, 0, 320}, {0, 410, 240}, {0, 0, 1}}, Lens: Fisheye, D: [8]float64{0.03, -0.01, 0.002}},
	} {
		v := View{Steps: []Step{
			{Matrix: Matrix{{0, 1, 3}, {-1, 0, 470}, {1e-4, 0, 1}}}, {Matrix: rays, Lens: lens}, {Matrix: Matrix{{2, 0, 0.5}, {0, 2, 0.5}, {0, 0, 1}}},
		}}
		for range 500 {
			x, y := 480*random.Float64(), 640*random.Float64()
			if gx, gy, ok := v.FromSource(v.ToSource(x, y)); !ok || math.Hypot(gx-x, gy-y) > 1e-3 {
				t.Fatalf("%s: (%g, %g) came back as (%g, %g), %v", lens.Lens, x, y, gx, gy, ok)
			}
		}
	}
}

func TestSomePointsOfTheSourceHaveNoPlace(t *testing.T) {
	for name, c := range map[string]struct {
		lens         Camera
		seen, unseen float64
	}{
		"behind a fisheye":          {Camera{Lens: Fisheye}, 1.5, 1.6},                            // a right angle is 1.571
		"past a polynomial's crest": {Camera{Lens: PlumbBob, D: [8]float64{-1. / 3}}, 0.66, 0.67}, // r - r³/3 reaches 2/3
		"not a number":              {Camera{}, 5, math.NaN()},
	} {
		c.lens.K = Identity()
		v := View{Steps: []Step{{Identity(), &c.lens}}}
		_, _, seen := v.FromSource(c.seen, 0)
		if _, _, unseen := v.FromSource(c.unseen, 0); !seen || unseen {
			t.Errorf("%s: the near point gives %v, and the far one %v", name, seen, unseen)
		}
	}
}
