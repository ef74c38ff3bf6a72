package rtsp

import (
	"cmp"
	"slices"
	"time"
)

const (
	ticksPerSecond = 90000 // for all three codecs
	tick           = time.Second / ticksPerSecond
	// leap is how far timestamps may run ahead of arrivals, or back, before they are taken to have jumped.
	leap           = 3 * time.Second
	deepestReorder = 16
)

// clock turns RTP's timestamps into times whose DTS starts at 0 and always rises.
type clock struct {
	latency time.Duration

	started        bool
	stamp          uint32
	ticks          int64         // since the last jump
	origin         time.Duration // the PTS at that jump
	newest, dts    time.Duration
	arrived        time.Time
	depth          int             // how many pictures may be decoded before one that is shown before them
	unused         []time.Duration // the PTS that have yet to serve as a DTS, in order
	shown, decoded floor
}

// time stamps a picture whose headers are h.
func (c *clock) time(p *Picture, stamp uint32, arrival time.Time, h *headers) {
	step := time.Duration(float64(time.Second) / cmp.Or(h.fps, 30))
	c.ticks += int64(int32(stamp - c.stamp))
	p.PTS = c.origin + time.Duration(c.ticks/ticksPerSecond)*time.Second + time.Duration(c.ticks%ticksPerSecond)*time.Second/ticksPerSecond
	gap := arrival.Sub(c.arrived)
	c.depth = max(c.depth, h.reorder)

	early := p.PTS <= c.dts
	switch {
	case !c.started:
		c.jump(p, time.Duration(c.depth)*step)
		c.dts = -step
	case p.PTS > c.newest+gap+leap, p.PTS < c.newest-leap, p.Key && p.PTS <= c.newest, early && (h.ordered || c.depth == deepestReorder):
		c.jump(p, c.newest+max(gap, tick))
	case early && p.PTS < c.newest: // The headers did not tell of these B-frames.
		c.depth++
	}
	c.started, c.stamp, c.arrived, c.newest = true, stamp, arrival, max(c.newest, p.PTS)

	// Decoding times are the showing times in order, late by the depth.
	at, _ := slices.BinarySearch(c.unused, p.PTS)
	if c.unused = slices.Insert(c.unused, at, p.PTS); len(c.unused) > c.depth {
		p.DTS = c.unused[0]
		c.unused = slices.Delete(c.unused, 0, 1)
	} else {
		p.DTS = min(c.dts+step, c.unused[0]-time.Duration(c.depth-len(c.unused)+1)*tick)
	}
	p.DTS = max(p.DTS, c.dts+tick)
	c.dts = p.DTS

	p.Epoch = c.shown.lower(p.PTS, arrival)
	if p.due = arrival; c.latency > 0 {
		p.due = c.decoded.lower(p.DTS, arrival).Add(p.DTS + c.latency)
	}
}

func (c *clock) jump(p *Picture, to time.Duration) {
	p.PTS, c.origin, c.ticks = to, to, 0
	c.shown, c.decoded = floor{}, floor{}
}

// floor finds when a stream's time 0 would have arrived, by the quickest of its recent pictures.
// It forgets, because the camera's clock drifts from ours.
type floor struct {
	current, previous time.Time
	since             time.Duration
}

func (f *floor) lower(at time.Duration, arrival time.Time) time.Time {
	const span = 3 * time.Second
	switch epoch := arrival.Add(-at); {
	case f.current.IsZero():
		*f = floor{epoch, epoch, at}
	case at-f.since > span:
		*f = floor{epoch, f.current, at}
	case epoch.Before(f.current):
		f.current = epoch
	}
	if f.previous.Before(f.current) {
		return f.previous
	}
	return f.current
}
