package pipeline

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

const (
	// A vehicle's history covers the oldest frame that is worth acting on, at an autopilot's highest rates.
	vehicleSamples = 1024
	longestGap     = 500 * time.Millisecond // between two samples that are blended
	longestHold    = 100 * time.Millisecond // of a sample that has no neighbour on the other side
)

// Vehicle is the recent motion of what carries a run's cameras. A mavlink stage fills it, or the
// program does. Its times are on the clock of [frame.Meta.Captured]. Any goroutine may use it.
type Vehicle struct {
	attitudes, positions, heights history
}

// Vehicle returns the motion that this run's frames are stamped with. It lasts through every reload.
func (r *Run) Vehicle() *Vehicle { return &r.vehicle }

// SetAttitude records the rotation from the vehicle's axes (forward, right, down) to north, east and down.
func (v *Vehicle) SetAttitude(at time.Time, q frame.Quaternion) { v.attitudes.add(at, q) }

// SetPosition records metres north, east and down from the autopilot's origin.
func (v *Vehicle) SetPosition(at time.Time, p [3]float64) {
	v.positions.add(at, [4]float64{p[0], p[1], p[2]})
}

// SetHeight records the metres from the vehicle's origin straight down to the ground.
func (v *Vehicle) SetHeight(at time.Time, metres float64) { v.heights.add(at, [4]float64{metres}) }

// Attitude returns what [Vehicle.SetAttitude] has recorded for a time. It blends the samples on both
// sides; without those it takes one within 0.1 s, or reports false.
func (v *Vehicle) Attitude(at time.Time) (frame.Quaternion, bool) {
	a, b, share, ok := v.attitudes.around(at)
	if !ok {
		return frame.Quaternion{1}, false
	}
	if dot(a, b) < 0 { // q and -q are one rotation
		b = blend([4]float64{}, b, -1)
	}
	if angle := math.Acos(min(dot(a, b), 1)); angle > 1e-6 { // so that it turns at an even rate
		share = math.Sin(share*angle) / (math.Sin(share*angle) + math.Sin((1-share)*angle))
	}
	q := blend(a, b, share)
	return blend([4]float64{}, q, 1/math.Sqrt(dot(q, q))), true
}

// Position returns what [Vehicle.SetPosition] has recorded for a time, found as by [Vehicle.Attitude].
func (v *Vehicle) Position(at time.Time) ([3]float64, bool) {
	a, b, share, ok := v.positions.around(at)
	p := blend(a, b, share)
	return [3]float64(p[:3]), ok
}

// Height returns what [Vehicle.SetHeight] has recorded for a time, found as by [Vehicle.Attitude].
func (v *Vehicle) Height(at time.Time) (float64, bool) {
	a, b, share, ok := v.heights.around(at)
	return blend(a, b, share)[0], ok
}

func (v *Vehicle) at(captured time.Time) (state frame.VehicleState) {
	state.Attitude, state.HasAttitude = v.Attitude(captured)
	state.Height, state.HasHeight = v.Height(captured)
	return state
}

func dot(a, b [4]float64) float64 { return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] + a[3]*b[3] }

func blend(a, b [4]float64, share float64) [4]float64 {
	for i := range a {
		a[i] += share * (b[i] - a[i])
	}
	return a
}

// history is samples in the order of their times.
type history struct {
	mu      sync.Mutex
	samples []sample
}

type sample struct {
	at    time.Time
	value [4]float64
}

func (h *history) find(at time.Time) (int, bool) {
	return slices.BinarySearchFunc(h.samples, at, func(s sample, at time.Time) int { return s.at.Compare(at) })
}

// add ignores a value that is no number, as an autopilot sends for what it does not know.
func (h *history) add(at time.Time, value [4]float64) {
	if size := dot(value, value); math.IsNaN(size) || math.IsInf(size, 0) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.samples) == 2*vehicleSamples {
		h.samples = slices.Delete(h.samples, 0, vehicleSamples)
	}
	if i, known := h.find(at); known {
		h.samples[i].value = value
	} else {
		h.samples = slices.Insert(h.samples, i, sample{at, value})
	}
}

func (h *history) around(at time.Time) (a, b [4]float64, share float64, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i, _ := h.find(at)
	if i > 0 && i < len(h.samples) {
		before, after := h.samples[i-1], h.samples[i]
		if gap := after.at.Sub(before.at); gap <= longestGap {
			return before.value, after.value, float64(at.Sub(before.at)) / float64(gap), true
		}
	}
	for _, s := range h.samples[max(i-1, 0):min(i+1, len(h.samples))] {
		if s.at.Sub(at).Abs() <= longestHold {
			return s.value, s.value, 0, true
		}
	}
	return a, b, 0, false
}
