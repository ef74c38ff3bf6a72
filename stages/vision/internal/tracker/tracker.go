// Package tracker follows boxes from frame to frame. A [Tracker] belongs to one goroutine at a time.
package tracker

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

const (
	gate        = 13.8 // squared deviations, within which 99.9% of true pairs lie
	farthest    = 3    // sides between a detection and where its track should be, however unsure that is
	mostGrowth  = 3    // of a side, from one sighting to the next
	growthNoise = 0.25 // the deviation of that ratio's logarithm
	// A detector often wavers between classes, so a track takes another if the boxes overlap by this.
	otherClassOverlap = 0.3
	otherClassCost    = 6
	// mostTracks bounds the work on a frame of noise.
	mostTracks = 2000
)

// Tracker holds the things that have been seen lately.
type Tracker struct {
	Threshold float64 // the least score that starts a track
	LostAfter time.Duration
	Follows   func(*frame.Detection) bool

	tracks []track
	pairs  []pair
	lastID int
	now    time.Duration
}

type track struct {
	id, class int
	stage     string
	x, y      axis
	seen      time.Duration
	taken     bool // in this frame
}

// pair is a detection that may continue a track.
type pair struct {
	track, detection int
	cost             float64
}

// Forget drops every track. Their ids are not given again.
func (t *Tracker) Forget() { t.tracks = t.tracks[:0] }

// Scale carries the tracks over to a picture of another size.
func (t *Tracker) Scale(x, y float64) {
	scale := func(a *axis, by float64) { a.at, a.speed, a.side = (a.at+0.5)*by-0.5, a.speed*by, a.side*by }
	for i := range t.tracks {
		scale(&t.tracks[i].x, x)
		scale(&t.tracks[i].y, y)
	}
}

// Update sets Track in the detections of the frame at a time.
func (t *Tracker) Update(now time.Duration, found []frame.Detection) {
	t.advance(now)
	t.pairs = t.pairs[:0]
	for j := range found {
		if d := &found[j]; t.wants(d) {
			d.Track = 0
			for i := range t.tracks {
				if cost, ok := t.tracks[i].cost(d); ok {
					t.pairs = append(t.pairs, pair{i, j, cost})
				}
			}
		}
	}
	slices.SortFunc(t.pairs, func(a, b pair) int { return cmp.Compare(a.cost, b.cost) })
	for _, p := range t.pairs {
		if k, d := &t.tracks[p.track], &found[p.detection]; !k.taken && d.Track == 0 {
			x, y, width, height := centred(d.Box)
			k.x.correct(x, width)
			k.y.correct(y, height)
			k.taken, k.seen, k.class, d.Track = true, now, d.Class, k.id
		}
	}
	for j := range found {
		if d := &found[j]; d.Track == 0 && d.Score >= t.Threshold && t.wants(d) && len(t.tracks) < mostTracks {
			t.lastID++
			d.Track = t.lastID
			x, y, width, height := centred(d.Box)
			t.tracks = append(t.tracks, track{id: d.Track, class: d.Class, stage: d.Stage, x: newAxis(x, width), y: newAxis(y, height), seen: now})
		}
	}
}

func (t *Tracker) wants(d *frame.Detection) bool {
	x, y, width, height := centred(d.Box)
	return math.Abs(x)+math.Abs(y)+width+height <= math.MaxFloat64 && t.Follows(d)
}

func (t *Tracker) advance(now time.Duration) {
	if now < t.now { // a reload has opened the source anew
		t.Forget()
	}
	t.tracks = slices.DeleteFunc(t.tracks, func(k track) bool { return now-k.seen > t.LostAfter })
	dt := (now - t.now).Seconds()
	for i := range t.tracks {
		k := &t.tracks[i]
		k.x.advance(dt)
		k.y.advance(dt)
		k.taken = false
	}
	t.now = now
}

// cost is minus twice the logarithm of how likely the detection is for this track. So a track that
// is sure of its place wins over one that has long been hidden.
func (k *track) cost(d *frame.Detection) (cost float64, possible bool) {
	x, y, width, height := centred(d.Box)
	dx, dy := (x-k.x.at)/max(width, k.x.side), (y-k.y.at)/max(height, k.y.side)
	if dx*dx+dy*dy > farthest*farthest || d.Stage != k.stage {
		return 0, false
	}
	sx, sy := k.x.spread(width), k.y.spread(height)
	wider, taller := math.Log(width/k.x.side), math.Log(height/k.y.side)
	deviations := dx*dx/sx + dy*dy/sy
	overlap := d.Box.Overlap(frame.Box{k.x.at - k.x.side/2, k.y.at - k.y.side/2, k.x.at + k.x.side/2, k.y.at + k.y.side/2})
	cost = deviations + math.Log(sx*sy) + (wider*wider+taller*taller)/(growthNoise*growthNoise)
	if d.Class != k.class {
		return cost + otherClassCost, overlap > otherClassOverlap
	}
	// The overlap keeps a thing that stops dead or turns back.
	return cost, overlap > 0.2 || deviations < gate && max(math.Abs(wider), math.Abs(taller)) < math.Log(mostGrowth)
}

func centred(b frame.Box) (x, y, width, height float64) {
	return (b[0] + b[2]) / 2, (b[1] + b[3]) / 2, max(b[2]-b[0], 1), max(b[3]-b[1], 1)
}
