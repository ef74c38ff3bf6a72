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

func posed(x, y, z float64) frame.Results {
	length := math.Sqrt(x*x + y*y + z*z)
	return frame.Results{Target: frame.Target{
		Valid: true, ID: 7, Size: 0.1, Direction: [3]float64{x / length, y / length, z / length},
		Pose: frame.Pose{Valid: true, Position: [3]float64{x, y, z}, Rotation: frame.Quaternion{1}},
	}}
}

func TestATagRightOfCentreAndThenNoTag(t *testing.T) {
	// It is 1 m to the right of the image's centre and 0.5 m above it, which is forward.
	for a, angles := range map[Autopilot][]float64{ArduPilot: {0.24498, -0.12435}, PX4: {0.25, -0.125}} {
		d, at, r := newDesk(a, port.Address{}), time.Now(), posed(1, -0.5, 4)
		r.Target.Pose = frame.Pose{}
		m := d.send(at, nil, r).(*wire.LandingTarget)
		if !near(m.Angle[:], angles...) || m.PositionValid != 0 || m.Distance != 0 || m.Frame != 12 || m.Number != 7 || m.Size[1] != 0.1 || m.Micros != micros(at) {
			t.Errorf("%v gets %+v", a, m)
		}
		if m := d.send(at.Add(time.Millisecond), nil, frame.Results{}); m != nil {
			t.Errorf("without a tag, %v gets %+v", a, m)
		}
	}
}

func TestAPoseGoesThroughTheMountAndForPX4ThroughTheVehicle(t *testing.T) {
	at, mount := time.Now(), frame.Mount{Rotation: facingDown.Rotation, Position: [3]float64{0.1, 0, 0.2}}
	m := newDesk(ArduPilot, port.Address{}).send(at, &mount, posed(2, -0.9, 1.8)).(*wire.LandingTarget)
	if !near(m.Position[:], 1, 2, 2) || m.Distance != 3 || m.PositionValid != 1 || m.Frame != 12 || !near(m.Angle[:], math.Pi/4, -0.46365) || !near(m.Q[:], 1, 0, 0, 0) {
		t.Errorf("ArduPilot gets %+v", m)
	}

	d := newDesk(PX4, port.Address{})
	d.vehicle.SetAttitude(at, frame.Quaternion{math.Sqrt2 / 2, 0, 0, math.Sqrt2 / 2}) // heading east
	m = d.send(at.Add(-time.Millisecond), &mount, posed(2, -0.9, 1.8)).(*wire.LandingTarget)
	if m.PositionValid != 0 || !near(m.Angle[:], 1, -0.5) || !d.log.has("as directions") {
		t.Errorf("without a position, PX4 gets %+v, and the log %q", m, &d.log)
	}
	d.vehicle.SetPosition(at.Add(-50*time.Millisecond), [3]float64{9, 20, -5})
	d.vehicle.SetPosition(at.Add(50*time.Millisecond), [3]float64{11, 20, -5})
	d.post(shot("cam", at, &mount, posed(2, -0.9, 1.8)))
	sent, _ := d.take(at.Add(50 * time.Millisecond))
	if m = sent.(*wire.LandingTarget); !near(m.Position[:], 8, 21, -3) || m.PositionValid != 1 || m.Frame != 1 || !near(m.Q[:], 0.70711, 0, 0, 0.70711) {
		t.Errorf("PX4 gets %+v", m)
	}
}

func TestEachAutopilotReadsTheAnglesAsTheTrueDirection(t *testing.T) {
	random := rand.New(rand.NewPCG(26, 2))
	for i := range 400 {
		mount := frame.Mount{Rotation: fromEuler(random.Float64()-0.5, random.Float64()-0.5, 7*random.Float64()).Matrix()}
		truth := [3]float64{4*random.Float64() - 2, 4*random.Float64() - 2, 1} // forward, right and down
		r := frame.Results{Target: frame.Target{Valid: true, Direction: mount.Rotation.Transposed().Apply(truth)}}
		a := Autopilot(1 + i%2)
		m := newDesk(a, port.Address{}).send(time.Now(), &mount, r).(*wire.LandingTarget)
		x, y := float64(m.Angle[0]), float64(m.Angle[1])
		read := []float32{float32(-math.Tan(y)), float32(math.Tan(x))}
		if a == PX4 { // which turns them by a yaw of 90 degrees
			read = []float32{float32(-y), float32(x)}
		}
		if !near(read, truth[:2]...) {
			t.Fatalf("%v reads %v for %v", a, read, truth)
		}
	}
}

func TestATargetThatCannotBeStatedIsNotSent(t *testing.T) {
	unturned := posed(0, 0, 1)
	unturned.Target.Pose.Rotation[1] = math.NaN()
	for _, c := range []struct {
		mount *frame.Mount
		r     frame.Results
		log   string
	}{
		{&forward, posed(0, -1, 4), "not below"},
		{&forward, frame.Results{Target: below}, "not below"},
		{nil, posed(0, 0, 0), "not below"},
		{nil, posed(math.NaN(), 0, 1), "no number"},
		{nil, posed(0, 0, 1e300), "no number"},
		{nil, unturned, "no number"},
	} {
		if d := newDesk(ArduPilot, port.Address{}); d.send(time.Now(), c.mount, c.r) != nil || !d.log.has(c.log) {
			t.Errorf("%+v is sent, or the log %q lacks %q", c.r.Target, &d.log, c.log)
		}
	}
}
