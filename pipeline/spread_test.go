package pipeline

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestASpreadSinceAnotherLeavesTheEarlierOut(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var h histogram
		for range 1000 {
			h.add(time.Second + time.Duration(random.Int64N(1e9)))
		}
		earlier, later := h.spread(), make([]float64, 101)
		var sum, counted float64
		for i := range later {
			d := time.Duration(1e3 + random.Int64N(3e9>>seed))
			h.add(d)
			later[i], sum = d.Seconds()*1e3, sum+d.Seconds()
		}
		slices.Sort(later)
		got := h.spread().Since(earlier)
		for d, count := range got.Counts() {
			counted += d.Seconds() * float64(count)
		}
		for _, pair := range [][2]float64{{got.P50, later[50]}, {got.P99, later[99]}, {got.Max, later[100]}, {counted, sum}} {
			if math.Abs(pair[0]/pair[1]-1) > 0.02 {
				t.Errorf("seed %d: got %v, want %v", seed, pair[0], pair[1])
			}
		}
		if nothing := earlier.Since(earlier); nothing != (Spread{}) {
			t.Errorf("nothing has come, but the spread is %+v", nothing)
		}
	}
}
