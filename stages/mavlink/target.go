package mavlink

import (
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

// facingDown stands in for a mount that is not known.
var facingDown = frame.Mount{Rotation: frame.Matrix{{0, -1, 0}, {1, 0, 0}, {0, 0, 1}}}

// landingTarget gives the point in the vehicle's axes, or for PX4 in north, east and down.
func (o *outbox) landingTarget(c *camera) (_ wire.Message, lost loss) {
	t, captured, m := &c.target, c.slots[targetKind].captured, &o.target
	*m = wire.LandingTarget{
		Micros: micros(captured), Number: uint8(min(max(t.ID, 0), math.MaxUint8)), Type: wire.TargetFiducial,
		Size: [2]float32{float32(t.Size), float32(t.Size)}, Frame: wire.FrameBodyFRD, Q: [4]float32{1},
	}
	body := c.mount.Rotation.Apply(t.Direction)
	if t.Pose.Valid {
		body = sum(c.mount.Rotation.Apply(t.Pose.Position), c.mount.Position)
		m.Distance = float32(math.Hypot(math.Hypot(body[0], body[1]), body[2]))
		// A marker that lies on the ground has its top forward, as a camera that faces down has.
		point, turn := body, c.mount.Rotation.Mul(t.Pose.Rotation.Matrix()).Mul(facingDown.Rotation.Transposed())
		if o.autopilot == PX4 {
			attitude, turned := o.vehicle.Attitude(captured)
			position, placed := o.vehicle.Position(captured)
			if toWorld := attitude.Matrix(); turned && placed {
				point, turn, m.Frame = sum(toWorld.Apply(body), position), toWorld.Mul(turn), wire.FrameLocalNED
			} else {
				lost = noPose
			}
		}
		if lost == none {
			q := turn.Quaternion()
			narrow(m.Position[:], point[:])
			narrow(m.Q[:], q[:])
			m.PositionValid = 1
		}
	}
	// Both autopilots think of a camera that faces down: x is to the right, and y to the rear.
	switch right, rear, down := body[1], -body[0], body[2]; {
	case down <= 0 && m.Frame == wire.FrameBodyFRD:
		return nil, notBelow
	case down <= 0:
	case o.autopilot == PX4:
		m.Angle = [2]float32{float32(right / down), float32(rear / down)}
	default:
		m.Angle = [2]float32{float32(math.Atan2(right, down)), float32(math.Atan2(rear, down))}
	}
	if !finite(m.Angle[0], m.Angle[1], m.Distance, m.Size[0]) || !finite(m.Position[:]...) || !finite(m.Q[:]...) {
		return nil, noNumber
	}
	return m, lost
}

func sum(a, b [3]float64) [3]float64 { return [3]float64{a[0] + b[0], a[1] + b[1], a[2] + b[2]} }

func narrow(to []float32, from []float64) {
	for i, v := range from {
		to[i] = float32(v)
	}
}

func finite(values ...float32) bool {
	for _, v := range values {
		if !(math.Abs(float64(v)) <= math.MaxFloat32) {
			return false
		}
	}
	return true
}
