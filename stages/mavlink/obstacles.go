package mavlink

import (
	"math"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

const (
	unknown  = math.MaxUint16
	farthest = unknown - 2 // centimetres, since one more means clear
	step     = 360 / frame.Sectors
)

// obstacleDistance merges what every camera has seen within max_age, because ArduPilot takes each
// message as the whole horizon.
func (o *outbox) obstacleDistance(latest *camera, now time.Time) (_ wire.Message, oldest time.Time, _ loss) {
	oldest = latest.slots[obstaclesKind].captured
	if !measures(&latest.obstacles) {
		return nil, oldest, noNumber
	}
	m := &o.obstacles
	*m = wire.Obstacles{
		Micros: micros(oldest), Min: farthest, Max: farthest,
		Sensor: wire.SensorUnknown, Step: step, FineStep: step, Frame: wire.FrameBodyFRD,
	}
	for i := range m.Distances {
		m.Distances[i] = unknown
	}
	seen := false
	for _, c := range o.cameras {
		captured := c.slots[obstaclesKind].captured
		if !measures(&c.obstacles) || !o.fresh(obstaclesKind, captured, now) {
			continue
		}
		if captured.Before(oldest) {
			oldest = captured
		}
		// Clear is claimed only as far as every camera sees.
		m.Min, m.Max = min(m.Min, centimetres(c.obstacles.Min)), min(m.Max, centimetres(c.obstacles.Max))
		for i, metres := range c.obstacles.Distances {
			if metres >= 0 {
				m.Distances[i], seen = min(m.Distances[i], centimetres(float64(metres))), true
			}
		}
	}
	if !seen { // ArduPilot would take it for a healthy sensor with nothing in sight
		return nil, oldest, blind
	}
	for i, d := range m.Distances {
		if d != unknown {
			m.Distances[i] = min(max(d, m.Min+1), m.Max+1) // ArduPilot ignores one that is nearer than Min, and PX4 one at Min too
		}
	}
	return m, oldest, none
}

func measures(o *frame.Obstacles) bool { return o.Valid && o.Min >= 0 && o.Max > o.Min }

// centimetres gives 1 at least, because ArduPilot ignores 0, and one more than farthest at most.
func centimetres(metres float64) uint16 {
	return uint16(min(max(math.Round(100*metres), 1), farthest+1))
}
