// Package monotonic turns times on CLOCK_MONOTONIC into Go's, and back. Any goroutine may use it.
package monotonic

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Zero is the zero of CLOCK_MONOTONIC, which Go's times count on without showing it. Every
// process of a machine has the same one.
var Zero = sync.OnceValue(func() (zero time.Time) {
	// A pause between the two readings only makes it earlier, so the latest is the best.
	for i := range 5 {
		var clock unix.Timespec
		now := time.Now()
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &clock) // Linux always has this clock
		if z := now.Add(-time.Duration(clock.Nano())); i == 0 || z.After(zero) {
			zero = z
		}
	}
	return zero
})

// At returns the time that lies a span after zero. Its date is by the present setting of
// the clock, which a board without a battery gets from NTP or GPS only after its start.
func At(zero time.Time, span time.Duration) time.Time {
	now := time.Now()
	return now.Add(span - now.Sub(zero))
}
