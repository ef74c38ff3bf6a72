package cli

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// signalEcho is how long a repeat counts as the same request: timeout(1) signals both the
// process and its group.
const signalEcho = 100 * time.Millisecond

// interrupts counts the requests to stop.
type interrupts struct {
	caught chan os.Signal
	seen   int
	last   time.Time
}

func catchSignals() *interrupts {
	i := &interrupts{caught: make(chan os.Signal, 2)}
	signal.Notify(i.caught, os.Interrupt, syscall.SIGTERM)
	signal.Ignore(syscall.SIGPIPE) // the files matter more than a log that nobody reads
	return i
}

// count numbers the signal just caught from 1. It returns 0 for an echo.
func (i *interrupts) count(now time.Time) int {
	if i.seen > 0 && now.Sub(i.last) < signalEcho {
		return 0
	}
	i.seen, i.last = i.seen+1, now
	return i.seen
}

func (i *interrupts) release() { signal.Stop(i.caught) }
