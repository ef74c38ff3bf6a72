package vision

import (
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/apriltag/square"
	"github.com/eglpipe/eglpipe/internal/vector"
)

const (
	cornerNoise = 0.3 // pixels: a pose that misses by only this much more than another is as likely
	padMisfit   = 2   // pixels: a pad that misses by more is not the one that the settings describe
	levelWithin = 15 * math.Pi / 180
)

// target needs a candidate.
func (w *tagWorker) target() frame.Target {
	lead := w.lead()
	t := frame.Target{Valid: true, ID: lead.id, Direction: square.Centre(lead.rays), Size: lead.span, Pose: lead.pose}
	if w.followed = lead.id; w.sizeOf(lead.id) == 0 {
		return t
	}
	if w.Tags != nil {
		t.Pose = w.padPose(lead)
	}
	if !t.Pose.Valid {
		return frame.Target{}
	}
	t.Direction = vector.Unit(t.Pose.Position)
	return t
}

// lead is the candidate that looks largest. Where there is no pad the latest target's id comes
// first, so that the vehicle is not torn between two tags.
func (w *tagWorker) lead() seenTag {
	rank := func(s seenTag) float64 {
		if w.Tags == nil && s.id == w.followed {
			return s.span + math.Pi
		}
		return s.span
	}
	lead := w.candidates[0]
	for _, s := range w.candidates[1:] {
		if rank(s) > rank(lead) {
			lead = s
		}
	}
	return lead
}

// padPose fits the landing point to all of the pad's tags at once, or else to the lead alone.
func (w *tagWorker) padPose(lead seenTag) frame.Pose {
	w.sightings = w.sightings[:0]
	for _, s := range w.candidates {
		w.sight(s, w.Tags[s.id].Offset)
	}
	// A large tag may also miss by a fiftieth of its side, as when the pad is not quite flat.
	pose, miss := w.solve(lead.pixel)
	if len(w.candidates) == 1 || pose.Valid && miss <= max(padMisfit*lead.pixel, lead.span/50) {
		return pose
	}
	if !w.warned {
		w.warned = true
		w.env.Log.Warn("the tags in view do not lie as tags says, so only the largest is used; check their sizes and offsets, that they are the same way up, and that no id is there twice", "id", lead.id)
	}
	w.sightings = w.sightings[:0]
	w.sight(lead, w.Tags[lead.id].Offset)
	pose, _ = w.solve(lead.pixel)
	return pose
}

// sight adds the corners of a tag whose centre lies at an offset.
func (w *tagWorker) sight(s seenTag, offset [2]float64) {
	half := w.sizeOf(s.id) / 2
	for i, corner := range [4][2]float64{{-half, half}, {half, half}, {half, -half}, {-half, -half}} {
		w.sightings = append(w.sightings, square.Sighting{X: offset[0] + corner[0], Y: offset[1] + corner[1], Ray: s.rays[i]})
	}
}

// solve returns the pose of the sightings, and the angle by which it misses them. Where the picture
// cannot tell a plane's two poses apart, one that lies level is the likelier.
func (w *tagWorker) solve(pixel float64) (frame.Pose, float64) {
	fit, other := square.Poses(w.sightings)
	if w.down != (vector.V{}) && other.Error < fit.Error+cornerNoise*pixel {
		slope := func(f square.Fit) float64 { return vector.Angle(f.Rotation.Transposed()[2], w.down) }
		if slope(other) < min(slope(fit), levelWithin) {
			fit = other
		}
	}
	if math.IsNaN(fit.Error) {
		return frame.Pose{}, fit.Error
	}
	return frame.Pose{Valid: true, Position: fit.Position, Rotation: fit.Rotation.Quaternion()}, fit.Error
}
