// Package nap sleeps for less than a millisecond, which is the least that Go's timers do.
// Any goroutine may call it.
package nap

import (
	"time"

	"golang.org/x/sys/unix"
)

// For blocks the calling thread for about d. A signal makes it shorter.
func For(d time.Duration) {
	pause := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&pause, nil)
}
