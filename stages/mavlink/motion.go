package mavlink

import (
	"math"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/port"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

const (
	// The rates, in a second. ArduPilot refuses one that its main loop, which may run at 50 Hz, cannot keep.
	poseRate, distanceRate = 40, 20
	// streamBytes is what the three streams then take in a second.
	streamBytes = 2*poseRate*40 + distanceRate*51
	// A stream that is too slow is asked for again, less and less often: the sensor may not exist.
	firstPatience, lastPatience = time.Second, 16 * time.Second
	noSignal                    = 1
)

// stream is one of the autopilot's regular messages.
type stream struct {
	id    uint32
	every time.Duration

	count    int
	since    time.Time
	patience time.Duration
}

// streamsFor slows the streams to half of what a serial line carries.
func streamsFor(a port.Address) [3]stream {
	slowed := max(2*a.Takes(streamBytes), time.Second)
	return [3]stream{
		{id: wire.AttitudeID, every: slowed / poseRate},
		{id: wire.LocalPositionID, every: slowed / poseRate},
		{id: wire.DistanceID, every: slowed / distanceRate},
	}
}

func (s *stream) reset() { *s = stream{id: s.id, every: s.every} }

// lacking says when to ask: at first, and whenever it has come at less than half its rate, as
// after a ground station has set its own.
func (s *stream) lacking(now time.Time) bool {
	waited := now.Sub(s.since)
	if waited < s.patience {
		return false
	}
	lacks := s.since.IsZero() || time.Duration(2*s.count)*s.every < waited
	if s.count, s.since = 0, now; !lacks {
		s.patience = 0
	}
	s.patience = min(max(2*s.patience, firstPatience), lastPatience)
	return lacks
}

// hearMotion fills the vehicle, which ignores what is no number.
func (p *pilot) hearMotion(packet *wire.Packet, arrived time.Time) {
	when := func(stream int, millis uint32) time.Time {
		uptime := time.Duration(millis) * time.Millisecond
		p.watch(&p.uptimes[stream], uptime)
		p.streams[stream].count++
		return p.clock.local(uptime, arrived)
	}
	switch in := &p.in; packet.ID {
	case wire.AttitudeID:
		m := &in.attitude
		packet.Decode(m)
		p.vehicle.SetAttitude(when(0, m.BootMillis), fromEuler(float64(m.Roll), float64(m.Pitch), float64(m.Yaw)))
	case wire.AttitudeQuaternionID:
		m := &in.quaternion
		packet.Decode(m)
		w, x, y, z := float64(m.Q[0]), float64(m.Q[1]), float64(m.Q[2]), float64(m.Q[3])
		if at, length := when(0, m.BootMillis), math.Sqrt(w*w+x*x+y*y+z*z); math.Abs(length-1) < 0.1 {
			p.vehicle.SetAttitude(at, frame.Quaternion{w / length, x / length, y / length, z / length})
		}
	case wire.LocalPositionID:
		m := &in.position
		packet.Decode(m)
		p.vehicle.SetPosition(when(1, m.BootMillis), [3]float64{float64(m.Position[0]), float64(m.Position[1]), float64(m.Position[2])})
	case wire.DistanceID:
		packet.Decode(&in.distance)
		p.hearDistance(&in.distance, arrived)
	}
}

// hearDistance takes a range along the vehicle's down axis, which is longer than the height when it leans.
func (p *pilot) hearDistance(m *wire.Distance, arrived time.Time) {
	if m.Orientation != wire.FacingDown {
		return
	}
	p.streams[2].count++
	// A sensor that has no echo reports one of its limits.
	if m.Current <= m.Min || m.Current >= m.Max || m.Quality == noSignal {
		return
	}
	at := p.clock.local(time.Duration(m.BootMillis)*time.Millisecond, arrived)
	if attitude, ok := p.vehicle.Attitude(at); ok {
		if upright := attitude.Matrix()[2][2]; upright > 0.5 {
			p.vehicle.SetHeight(at, float64(m.Current)/100*upright)
		}
	}
}

// fromEuler turns by yaw, then pitch, then roll, each about the vehicle's own axis.
func fromEuler(roll, pitch, yaw float64) frame.Quaternion {
	sr, cr := math.Sincos(roll / 2)
	sp, cp := math.Sincos(pitch / 2)
	sy, cy := math.Sincos(yaw / 2)
	return frame.Quaternion{cr*cp*cy + sr*sp*sy, sr*cp*cy - cr*sp*sy, cr*sp*cy + sr*cp*sy, cr*cp*sy - sr*sp*cy}
}
