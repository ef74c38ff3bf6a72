package pipeline

import (
	"iter"
	"time"
)

// Spread sums up durations, in milliseconds. The percentiles are within 2%.
type Spread struct {
	P50 float64 `json:"p50"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`

	bins *[]bin
}

// bin is a bucket of a histogram that is not empty.
type bin struct {
	index int
	count uint64
}

func (h *histogram) bins() *[]bin {
	var bins []bin
	for i := range h.buckets {
		if count := h.buckets[i].Load(); count > 0 {
			bins = append(bins, bin{i, count})
		}
	}
	if bins == nil {
		return nil
	}
	return &bins
}

// duration is the middle of the bucket.
func (b bin) duration() time.Duration {
	shift := max(b.index/perDoubling-1, 0)
	return time.Duration(b.index-shift*perDoubling)<<shift + (1<<shift-1)/2
}

func (s Spread) all() []bin {
	if s.bins == nil {
		return nil
	}
	return *s.bins
}

// Counts gives the durations behind a spread from [Run.Stats], rising and each within 2%, with
// how often each came.
func (s Spread) Counts() iter.Seq2[time.Duration, uint64] {
	return func(yield func(time.Duration, uint64) bool) {
		for _, b := range s.all() {
			if !yield(b.duration(), b.count) {
				return
			}
		}
	}
}

// Since sums up only what has come after an earlier spread of the same thing. Its Max is then
// within 2% too.
func (s Spread) Since(earlier Spread) Spread {
	var h histogram
	for _, b := range s.all() {
		h.buckets[b.index].Store(b.count)
	}
	for _, b := range earlier.all() {
		count := h.buckets[b.index].Load()
		h.buckets[b.index].Store(count - min(b.count, count))
	}
	if left := h.bins(); left != nil {
		h.longest.Store(int64(min((*left)[len(*left)-1].duration(), time.Duration(s.Max*1e6))))
	}
	return h.spread()
}
