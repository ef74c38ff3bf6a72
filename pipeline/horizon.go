package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// horizon makes files that are joined by their times stop at the same time when another plan
// follows. Otherwise what one has read ahead would find no partners.
type horizon struct {
	planned context.Context
	reading context.Context // ends a while after planned, since an inlet may have no more to give
	slack   time.Duration

	mu     sync.Mutex
	latest time.Duration          // of all frames that were read before the plan ended
	last   map[*tap]time.Duration // of each file's
}

// newHorizon returns nil if no such join needs one. The caller must call release.
func (e *execution) newHorizon() (h *horizon, release func()) {
	i := slices.IndexFunc(e.steps, func(s *step) bool {
		return s.contract.Join == ByTime && !s.isLive() &&
			slices.ContainsFunc(s.in, func(k *link) bool { return k.from.feed.Source != s.in[0].from.feed.Source })
	})
	if i < 0 {
		return nil, func() {}
	}
	reading, cancel := context.WithCancel(e.work)
	stop := context.AfterFunc(e.stopping, cancel)
	context.AfterFunc(e.planned, func() {
		select {
		case <-time.After(grace):
			cancel()
		case <-reading.Done():
		}
	})
	h = &horizon{planned: e.planned, reading: reading, slack: e.steps[i].contract.Tolerance, latest: -never, last: map[*tap]time.Duration{}}
	return h, func() { stop(); cancel() }
}

// read is [tap.read] for a file, which goes on after the plan's end until it has caught up.
func (h *horizon) read(t *tap) (*frame.Frame, error) {
	f, err := t.read(h.planned)
	if ended := h.planned.Err(); ended != nil && errors.Is(err, ended) && h.isBehind(t) {
		f, err = t.read(h.reading)
	}
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if ended := h.planned.Err(); ended == nil {
		h.latest = max(h.latest, fileTime(f))
	} else if fileTime(f)-h.slack > h.latest {
		t.pending, t.next = f, t.next-1
		return nil, ended
	}
	h.last[t] = fileTime(f)
	return f, nil
}

func (h *horizon) isBehind(t *tap) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	last, begun := h.last[t]
	return len(h.last) > 0 && (!begun || last+h.slack < h.latest)
}
