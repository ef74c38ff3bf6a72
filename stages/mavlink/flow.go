package mavlink

import (
	"math"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

const (
	// steepest is the cosine of the largest tilt from straight down: 15 degrees.
	steepest = 0.9659
	// seam is how far apart two intervals may be, and still adjoin.
	seam = time.Millisecond
	// longestStep is the time between two frames beyond which their flow is a speed of the past. It is ArduPilot's own limit.
	longestStep = 500 * time.Millisecond
)

// sweep is the flow of one result, or of several in a row that wait for the line. Its interval is
// only what was measured: the time of a result that was dropped on the way is never part of it.
type sweep struct {
	frame.Flow
	last  frame.Flow
	end   time.Duration // on the source's clock
	since time.Time     // the first result's capture
}

func newSweep(f *frame.Flow, m *frame.Meta) sweep {
	return sweep{Flow: *f, last: *f, end: m.Time, since: m.Captured}
}

// extend adds the result that follows, if there is no gap and both mean something.
func (s *sweep) extend(next *sweep) bool {
	if (next.end-next.Interval-s.end).Abs() > seam || !(s.Quality > 0 && next.Quality > 0) || s.Calibrated != next.Calibrated {
		return false
	}
	s.Angle = [2]float64{s.Angle[0] + next.Angle[0], s.Angle[1] + next.Angle[1]}
	s.Interval, s.Quality, s.last, s.end = s.Interval+next.Interval, min(s.Quality, next.Quality), next.Flow, next.end
	return true
}

// forget keeps only the last result, which was captured at the given time.
func (s *sweep) forget(captured time.Time) { s.Flow, s.since = s.last, captured }

// opticalFlow gives the flow as a turn about the vehicle's forward and right axes that would look
// the same. So flying forward is a positive y, and flying to the right a negative x.
func (o *outbox) opticalFlow(c *camera) (wire.Message, loss) {
	f, stamp := &c.flow, micros(c.slots[flowKind].captured)
	switch {
	case !f.Calibrated:
		return nil, uncalibrated
	case c.mount.Rotation[2][2] < steepest:
		return nil, notDown
	case f.Interval < time.Microsecond || f.Interval > time.Hour:
		return nil, noNumber
	case f.last.Interval > longestStep:
		return nil, farApart
	}
	var turn [2]float64
	var quality uint8
	if f.Quality > 0 { // otherwise it says only that the sensor is there
		scene := c.mount.Rotation.Apply([3]float64{f.Angle[0], f.Angle[1], 0})
		turn, quality = [2]float64{scene[1], -scene[0]}, uint8(math.Round(math.MaxUint8*min(f.Quality, 1)))
	}
	seconds := f.Interval.Seconds()
	rate := [2]float32{float32(turn[0] / seconds), float32(turn[1] / seconds)}
	if !finite(rate[0], rate[1], float32(turn[0]), float32(turn[1])) {
		return nil, noNumber
	}
	if o.autopilot == PX4 {
		nan := float32(math.NaN()) // makes PX4 use its own gyro; zeros would say that the vehicle has not turned
		o.flowRad = wire.FlowRad{
			Micros: stamp, IntervalMicros: uint32(f.Interval.Microseconds()), Angle: [2]float32{float32(turn[0]), float32(turn[1])},
			Gyro: [3]float32{nan, nan, nan}, Distance: -1, Sensor: c.number, Quality: quality,
		}
		return &o.flowRad, none
	}
	o.flow = wire.Flow{Micros: stamp, Rate: rate, Distance: -1, Sensor: c.number, Quality: quality}
	for i, r := range rate { // an ArduPilot that does not read the rates multiplies these by the interval
		o.flow.Coarse[i] = int16(min(max(math.Round(float64(r)/seconds), math.MinInt16), math.MaxInt16))
	}
	return &o.flow, none
}
