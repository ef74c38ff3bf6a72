package mavlink

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/port"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

const frameTime = 20 * time.Millisecond

func flowing(right, down, quality float64) frame.Results {
	return frame.Results{Flow: frame.Flow{Valid: true, Calibrated: true, Interval: frameTime, Angle: [2]float64{right, down}, Quality: quality}}
}

// The reference is the sensor in ArduPilot's simulator, and the velocity that PX4 makes of a flow.
func TestFlowGivesEachAutopilotTheVehiclesOwnMotion(t *testing.T) {
	random := rand.New(rand.NewPCG(26, 3))
	for range 200 {
		const height = 4
		vx, vy, roll, pitch := random.NormFloat64()/4, random.NormFloat64()/4, random.NormFloat64()/20, random.NormFloat64()/20
		mount := frame.Mount{Rotation: fromEuler(0, 0, 7*random.Float64()).Matrix().Mul(facingDown.Rotation)}
		// Where the point that was straight below is seen a frame later.
		dt := frameTime.Seconds()
		seen := fromEuler(roll*dt, pitch*dt, 0).Matrix().Mul(mount.Rotation).Transposed().Apply([3]float64{-vx * dt, -vy * dt, height})
		r := flowing(math.Atan2(seen[0], seen[2]), math.Atan2(seen[1], seen[2]), 0.5)

		a := newDesk(ArduPilot, port.Address{}).send(time.Now(), &mount, r).(*wire.Flow)
		if !near(a.Rate[:], roll-vy/height, pitch+vx/height) || a.Quality != 128 || a.Distance >= 0 ||
			math.Abs(float64(a.Coarse[0])*dt-float64(a.Rate[0])) > dt || math.Abs(float64(a.Coarse[1])*dt-float64(a.Rate[1])) > dt {
			t.Fatalf("at %v, %v m/s and %v, %v rad/s, ArduPilot gets %+v", vx, vy, roll, pitch, a)
		}
		p := newDesk(PX4, port.Address{}).send(time.Now(), &mount, r).(*wire.FlowRad)
		span := float64(p.IntervalMicros) / 1e6
		x, y := float64(p.Angle[0])-roll*span, float64(p.Angle[1])-pitch*span
		if !near([]float32{float32(height * y / span), float32(-height * x / span)}, vx, vy) || p.Quality != 128 || p.Distance >= 0 || finite(p.Gyro[0]) {
			t.Fatalf("at %v, %v m/s and %v, %v rad/s, PX4 gets %+v", vx, vy, roll, pitch, p)
		}
	}
}

func TestFlowThatWaitsIsSummedButNeverAcrossAGap(t *testing.T) {
	for name, c := range map[string]struct {
		frames []int
		sentAt int
		want   int // frames' worth
	}{
		"in a row":              {[]int{0, 1, 2}, 2, 3},
		"with one dropped":      {[]int{0, 2, 3}, 3, 2},
		"after a blank one":     {[]int{0, -1, 2}, 2, 1},
		"whose start is old":    {[]int{0, 1, 2}, 11, 1},
		"brought by two inputs": {[]int{0, 0, 1, 0, 1}, 1, 2},
	} {
		d, start := newDesk(PX4, port.Address{}), time.Now()
		for _, i := range c.frames {
			d.post(shot("cam", start.Add((time.Duration(i) * frameTime).Abs()), nil, flowing(0.01, 0, float64(min(i+1, 1)))))
		}
		sent, _ := d.take(start.Add(time.Duration(c.sentAt) * frameTime))
		if m := sent.(*wire.FlowRad); m.IntervalMicros != uint32(20000*c.want) || !near(m.Angle[:], 0.01*float64(c.want), 0) || m.Quality != 255 {
			t.Errorf("%s: got %+v, want %d frames' worth", name, m, c.want)
		}
	}
}

func TestFlowThatWouldMisleadIsNotSent(t *testing.T) {
	pixels, instant, stalled := flowing(0, 0, 1), flowing(0, 0, 1), flowing(0.01, 0, 1)
	pixels.Flow.Calibrated, instant.Flow.Interval, stalled.Flow.Interval = false, 0, 2*time.Second
	for _, c := range []struct {
		mount *frame.Mount
		r     frame.Results
		log   string
	}{{nil, pixels, "calibration"}, {&forward, flowing(0, 0, 1), "face down"}, {nil, instant, "no number"}, {nil, stalled, "apart"}, {nil, flowing(math.NaN(), 0, 1), "no number"}} {
		if d := newDesk(ArduPilot, port.Address{}); d.send(time.Now(), c.mount, c.r) != nil || !d.log.has(c.log) {
			t.Errorf("%+v is sent, or the log %q lacks %q", c.r.Flow, &d.log, c.log)
		}
	}
	for _, quality := range []float64{0, math.NaN()} {
		m := newDesk(ArduPilot, port.Address{}).send(time.Now(), nil, flowing(math.NaN(), 1, quality)).(*wire.Flow)
		if m.Quality != 0 || m.Rate != [2]float32{} {
			t.Errorf("a blank scene gives %+v", m)
		}
	}
}
