package control

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestOnlyAControlsStepsPassAndTheNearestIsSuggested(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		least := float64(random.IntN(200) - 100)
		c := Control{Kind: Integer, Min: least, Max: least + float64(random.IntN(100)), Step: float64(1 + random.IntN(9))}
		x := float64(random.IntN(1200)-600) / 2
		closest := math.Inf(1)
		for v := c.Min; v <= c.Max; v += c.Step {
			closest = min(closest, math.Abs(v-x))
		}
		_, err := c.Parse(Format(x))
		if near := c.Nearest(x); (err == nil) != (closest == 0) || math.Abs(near-x) != closest || c.Check(near) != nil {
			t.Fatalf("%v of %s gives %v, and the nearest is %v", x, c.Values(), err, near)
		}
	}
}
