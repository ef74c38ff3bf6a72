package device

import (
	"image"
	"sync/atomic"

	"github.com/eglpipe/eglpipe/frame"
)

const (
	// minBandItems keeps a band's work well above the cost of waking a helper.
	minBandItems = 4096
	// bandsPerCore lets a core that starts late or is interrupted take a smaller share.
	bandsPerCore = 8
)

// launch shares a kernel's rows out in bands. A stream uses one for all its launches.
// A helper that wakes late finds no band left, or joins the next launch.
type launch struct {
	kernel     *frame.Kernel
	args       []byte
	rows, band int

	unclaimed  atomic.Int32 // claiming a band is what allows reading the fields above
	unfinished atomic.Int32
	finished   chan struct{}
}

func (l *launch) run(k *frame.Kernel, work image.Point, args []byte, wanted chan<- *launch) {
	helpers := cap(wanted)
	band := max(ceilDiv(minBandItems, max(work.X, 1)), ceilDiv(work.Y, (helpers+1)*bandsPerCore))
	if helpers == 0 || band >= work.Y {
		k.CPU(args, 0, work.Y)
		return
	}
	bands := ceilDiv(work.Y, band)
	l.kernel, l.args, l.rows, l.band = k, args, work.Y, band
	l.unfinished.Store(int32(bands))
	l.unclaimed.Store(int32(bands))
	for range min(helpers, bands-1) {
		select {
		case wanted <- l:
		default:
		}
	}
	l.work()
	<-l.finished
}

func (l *launch) work() {
	for {
		left := l.unclaimed.Add(-1)
		if left < 0 {
			return
		}
		first := (ceilDiv(l.rows, l.band) - 1 - int(left)) * l.band
		l.kernel.CPU(l.args, first, min(first+l.band, l.rows))
		if l.unfinished.Add(-1) == 0 {
			l.finished <- struct{}{}
		}
	}
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }
