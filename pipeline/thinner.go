package pipeline

import "time"

// thinner lets frames through at no more than a rate, by their capture times.
type thinner struct {
	period time.Duration
	slack  time.Duration // how early a frame may be, since timestamps are rounded and jitter
	due    time.Duration
	begun  bool
}

func (t *thinner) setRates(rate, sourceRate float64) {
	t.period = time.Duration(float64(time.Second) / rate)
	t.slack = t.period / 4
	if sourceRate > 0 {
		t.slack = min(t.slack, time.Duration(float64(time.Second)/sourceRate/4))
	}
}

func (t *thinner) passes(at time.Duration) bool {
	if t.begun && at < t.due-t.slack {
		return false
	}
	// Staying on the grid keeps the mean rate; after a gap, a new grid avoids a burst.
	if t.due += t.period; !t.begun || t.due <= at {
		t.due, t.begun = at+t.period, true
	}
	return true
}
