package stages_test

import (
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/tagscene"
)

const (
	gravity  = 9.81
	legs     = 0.2 // metres from the vehicle's origin to the ground, once it has landed
	simFrame = 0.2 // seconds
)

var (
	// The wind's push, in m/s², keeps the vehicle leaning.
	wind = [2]float64{0.6, -0.5}
	// The autopilot's origin is far from the pad, and wanders by 2 cm/s, so an early fix is not enough.
	originError, originDrift = [3]float64{-31, 17, 2}, [3]float64{0.014, 0.014}
)

// quadrotor moves by leaning. Its axes are north, east and down from the landing point, which its
// autopilot does not know.
type quadrotor struct {
	autopilot string
	position  [3]float64
	velocity  [2]float64
	euler     [3]float64 // roll, pitch and yaw
	seconds   float64

	goal    [3]float64 // where the autopilot takes the pad to be, from its own origin
	hasGoal bool
}

func plus(a [3]float64, scale float64, b [3]float64) [3]float64 {
	return [3]float64{a[0] + scale*b[0], a[1] + scale*b[1], a[2] + scale*b[2]}
}

func (q *quadrotor) attitude() frame.Matrix {
	return tagscene.Turn(2, q.euler[2]).Mul(tagscene.Turn(1, q.euler[1])).Mul(tagscene.Turn(0, q.euler[0]))
}

// height is also what its rangefinder gives.
func (q *quadrotor) height() float64 { return -q.position[2] }

// estimate is where the autopilot takes itself to be.
func (q *quadrotor) estimate() [3]float64 {
	return plus(plus(q.position, 1, originError), q.seconds, originDrift)
}

// read follows ArduPilot's AC_PrecLand, or PX4's MAVLink receiver and landing target estimator. It
// reports false for a message that they would ignore.
func (q *quadrotor) read(m landingTarget) bool {
	var sight [3]float64 // in the vehicle's axes
	distance := 0.0      // which leaves it to the rangefinder
	switch {
	case q.autopilot == "px4" && m.positionValid:
		q.goal, q.hasGoal = m.position, true
		return m.frame == frameLocalNED
	case q.autopilot == "px4": // tangents, of a sensor that is turned by LTEST_SENS_ROT's default
		sight = tagscene.Turn(2, math.Pi/2).Apply([3]float64{m.angleX, m.angleY, 1})
	case m.frame != frameBodyFRD, m.positionValid && m.distance <= 0:
		return false
	case m.positionValid:
		sight, distance = plus(sight, 1/m.distance, m.position), m.distance
	default:
		sight = [3]float64{-math.Tan(m.angleY), math.Tan(m.angleX), 1}
		sight, distance = plus([3]float64{}, 1/math.Hypot(math.Hypot(sight[0], sight[1]), 1), sight), m.distance
	}
	if sight = q.attitude().Apply(sight); distance <= 0 {
		distance = q.height() / sight[2]
	}
	q.goal, q.hasGoal = plus(q.estimate(), distance, sight), true
	return true
}

// fly goes on for one frame's time: towards the goal, and down while it is over that.
func (q *quadrotor) fly() {
	const steps, dt, lag = 20, simFrame / 20, 0.08
	limit := func(v, most float64) float64 { return min(max(v, -most), most) }
	for range steps {
		var way, thrust [3]float64
		if q.hasGoal {
			way = plus(q.goal, -1, q.estimate())
		}
		for i := range wind {
			thrust[i] = limit(4*(limit(1.3*way[i], 1)-q.velocity[i]), 1.5) - wind[i]
		}
		thrust = tagscene.Turn(2, -q.euler[2]).Apply(thrust) // forward and right
		q.euler[0] += (math.Atan2(thrust[1], math.Hypot(thrust[0], gravity)) - q.euler[0]) * dt / lag
		q.euler[1] += (math.Atan2(-thrust[0], gravity) - q.euler[1]) * dt / lag
		q.euler[2] += 0.1 * dt

		down := q.attitude().Apply([3]float64{0, 0, 1})
		for i := range wind {
			q.velocity[i] += (wind[i] - gravity*down[i]/down[2]) * dt
			q.position[i] += q.velocity[i] * dt
		}
		if q.hasGoal && math.Hypot(way[0], way[1]) < q.height()/5 {
			q.position[2] += min(0.3+q.height()/3, 1) * dt
		}
		q.seconds += dt
	}
}
