package pipeline

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestPercentilesAreWithinTwoPercent(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 3))
		var h histogram
		sorted := make([]float64, 1000)
		for i := range sorted {
			d := time.Duration(math.Exp(random.Float64() * float64(seed%27)))
			h.add(d)
			sorted[i] = float64(d) / 1e6
		}
		slices.Sort(sorted)
		got := h.spread()
		if math.Abs(got.P50/sorted[499]-1) > 0.02 || math.Abs(got.P99/sorted[989]-1) > 0.02 || got.Max != sorted[999] {
			t.Errorf("seed %d: got %+v, want %v, %v, %v", seed, got, sorted[499], sorted[989], sorted[999])
		}
	}
}
