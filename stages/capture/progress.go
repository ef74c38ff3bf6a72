package capture

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/pipeline"
)

// progress is written by a reader, and read by anyone.
type progress struct {
	done    atomic.Uint64 // a float64's bits
	dropped atomic.Uint64

	length   time.Duration // of the stream
	skipped  uint64        // by the source's count
	expected uint64        // the source's next number
}

func (p *progress) setDone(part float64) { p.done.Store(math.Float64bits(min(max(part, 0), 1))) }

func (p *progress) Progress() pipeline.Progress {
	return pipeline.Progress{Done: math.Float64frombits(p.done.Load()), DriverDropped: p.dropped.Load()}
}

// advance accounts for a picture that r.frames already counts.
func (r *reader) advance(p *gst.Picture) {
	if n, ok := p.Count(); ok && r.gaps {
		if r.frames > 1 && n > r.expected {
			r.skipped += n - r.expected
		}
		r.expected = n + 1
	}
	// The gaps include the pictures that the pipeline replaced.
	r.dropped.Store(max(r.skipped, p.Dropped()))

	switch {
	case r.loop || r.info.Live:
	case r.total > 0:
		r.setDone(float64(r.frames) / float64(r.total))
	default:
		if r.frames%64 == 1 { // the length of a bare stream is an estimate that improves
			r.length = r.pipe.Duration()
		}
		if r.length > 0 {
			r.setDone(float64(max(p.Time(), r.timeline.last)) / float64(r.length))
		}
	}
}
