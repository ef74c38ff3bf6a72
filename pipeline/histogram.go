package pipeline

import (
	"math"
	"math/bits"
	"sync/atomic"
	"time"
)

// Buckets split each doubling of nanoseconds into 32 parts, up to about 18 minutes.
const (
	partBits    = 5
	perDoubling = 1 << partBits
	doublings   = 36
)

// histogram counts durations in fixed memory. It may be read while it is written.
type histogram struct {
	buckets [doublings * perDoubling]atomic.Uint64
	longest atomic.Int64
}

func (h *histogram) add(d time.Duration) {
	ns := uint64(max(d, 0))
	shift := max(bits.Len64(ns)-partBits-1, 0)
	h.buckets[min(shift*perDoubling+int(ns>>shift), len(h.buckets)-1)].Add(1)
	for longest := h.longest.Load(); int64(d) > longest; longest = h.longest.Load() {
		h.longest.CompareAndSwap(longest, int64(d))
	}
}

func (h *histogram) spread() Spread {
	var total uint64
	for i := range h.buckets {
		total += h.buckets[i].Load()
	}
	longest := float64(h.longest.Load())
	ms := func(ns float64) float64 { return math.Round(min(ns, longest)) / 1e6 }
	return Spread{P50: ms(h.at((total + 1) / 2)), P99: ms(h.at((total*99 + 99) / 100)), Max: ms(longest), bins: h.bins()}
}

// at returns the middle of the bucket that holds the duration with this rank, from 1.
func (h *histogram) at(rank uint64) float64 {
	var seen uint64
	for i := range h.buckets {
		if seen += h.buckets[i].Load(); seen >= rank {
			return float64(bin{index: i}.duration())
		}
	}
	return 0
}
