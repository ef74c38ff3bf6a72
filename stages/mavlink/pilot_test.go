package mavlink

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/port"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

// talk is a pilot whose time the test sets.
type talk struct {
	*pilot
	log journal
	now time.Time
}

func newTalk(line port.Address) *talk {
	k := &talk{now: time.Now()}
	k.pilot = newPilot(MAVLink{Autopilot: PX4}, line, &pipeline.Vehicle{}, k.log.logger(), k.now)
	return k
}

func (k *talk) tell(from wire.Sender, m wire.Message) {
	new(wire.Parser).Feed(wire.Append(nil, from, 0, m), func(p *wire.Packet) { k.hear(p, k.now) })
}

// requests returns the streams that it asks for now, with their intervals.
func (k *talk) requests() (asked string) {
	for m := k.next(k.now); m != nil; m = k.next(k.now) {
		if c, ok := m.(*wire.Command); ok && c.Command == 511 && c.System == 1 && c.Component == 1 {
			asked += fmt.Sprint(c.Params[:2])
		}
	}
	return asked
}

func TestTheVehicleIsFilledFromTheAutopilotAlone(t *testing.T) {
	k := newTalk(port.Address{})
	gimbal, station, other := wire.Sender{System: 1, Component: 154}, wire.Sender{System: 255, Component: 190}, wire.Sender{System: 2, Component: 1}
	k.tell(gimbal, &wire.Heartbeat{Type: wire.TypeGimbal, Autopilot: wire.AutopilotArduPilot})
	k.tell(station, &wire.Heartbeat{Type: wire.TypeGroundStation, Autopilot: wire.AutopilotArduPilot})
	k.tell(other, &wire.Heartbeat{Type: 2, Autopilot: wire.AutopilotPX4})
	for _, from := range []wire.Sender{gimbal, station, other} {
		k.tell(from, &wire.Attitude{Roll: 1})
		k.tell(from, &wire.Timesync{Asked: 5})
	}
	k.tell(theAutopilot, &wire.Attitude{Roll: float32(math.NaN())})
	k.tell(theAutopilot, &wire.AttitudeQuaternion{})
	if q, ok := k.vehicle.Attitude(k.now); ok || !k.log.has("set system_id") || !k.requestedAt.IsZero() {
		t.Errorf("the attitude is %v, and the log %q", q, &k.log)
	}

	// Heading east, with the nose 30 degrees up and the right side 45 degrees down.
	k.tell(theAutopilot, &wire.Attitude{Roll: math.Pi / 4, Pitch: math.Pi / 6, Yaw: math.Pi / 2})
	q, _ := k.vehicle.Attitude(k.now)
	var nose, right [3]float32
	axes := q.Matrix().Transposed()
	narrow(nose[:], axes[0][:])
	if narrow(right[:], axes[1][:]); !near(nose[:], 0, 0.86603, -0.5) || !near(right[:], -0.70711, 0.35355, 0.61237) {
		t.Errorf("the nose points to %v, and the right side to %v", nose, right)
	}
	for _, m := range []wire.Distance{
		{Orientation: 0, Current: 300}, {Orientation: 25, Current: 800}, {Orientation: 25, Current: 10}, {Orientation: 25, Current: 300, Quality: 1},
	} {
		m.Min, m.Max = 10, 800
		k.tell(theAutopilot, &m)
		if height, ok := k.vehicle.Height(k.now); ok {
			t.Errorf("%+v gives a height of %v", m, height)
		}
	}
	k.tell(theAutopilot, &wire.AttitudeQuaternion{Q: [4]float32{0.96593, 0.25882, 0, 0}}) // rolled by 30 degrees
	k.tell(theAutopilot, &wire.Distance{Orientation: 25, Min: 10, Max: 800, Current: 400})
	if height, _ := k.vehicle.Height(k.now); math.Abs(height-3.4641) > 1e-3 {
		t.Errorf("the height is %v", height)
	}
	if k.tell(theAutopilot, &wire.Heartbeat{Type: 2, Autopilot: wire.AutopilotArduPilot}); !k.log.has("another kind") {
		t.Errorf("the log is %q", &k.log)
	}
}

func TestTheAutopilotLearnsTheClockOfOurMessages(t *testing.T) {
	k := newTalk(port.Address{})
	const asked, flight, held = 7 * time.Second, 2 * time.Millisecond, 30 * time.Millisecond
	sent := k.now.Add(-flight)
	k.tell(theAutopilot, &wire.Timesync{Asked: int64(asked)})
	m := k.next(k.now.Add(held)).(*wire.Timesync)
	// PX4 adds this to the time in a message.
	offset := asked + (2*flight+held)/2 - time.Duration(m.Answered)
	if got := time.Duration(micros(sent))*time.Microsecond + offset; m.Asked != int64(asked) || (got-asked).Abs() > time.Microsecond {
		t.Errorf("%+v makes it take the time %v for %v", m, asked, got)
	}
}

// The autopilot's crystal is fast, every message is late by 20 to 60 ms, and it reboots half way.
// The vehicle flies north at 1 m/s, so a position tells its own time.
func TestMotionIsPutOnOurClockThroughDriftAndAReboot(t *testing.T) {
	for _, c := range []struct {
		answers    bool
		uptime     time.Duration
		bias, most float64
	}{{true, time.Hour, 0, 0.012}, {true, wrap - 20*time.Second, 0, 0.012}, {false, time.Hour, -0.02, 0.005}} {
		k, random := newTalk(port.Address{}), rand.New(rand.NewPCG(26, 4))
		start, boot := k.now, k.now.Add(-c.uptime)
		delay := func() time.Duration { return time.Duration(20+40*math.Pow(random.Float64(), 3)) * time.Millisecond }
		uptime := func(at time.Time) time.Duration { return at.Sub(boot) + at.Sub(boot)/10000 }
		if c.uptime > time.Hour {
			boot = boot.Add(c.uptime / 10001)
		}
		for i := range 4000 {
			at := start.Add(time.Duration(i) * 25 * time.Millisecond)
			if i == 2000 {
				boot = at
			}
			k.now = at.Add(delay())
			k.tell(theAutopilot, &wire.LocalPosition{BootMillis: uint32(uptime(at).Milliseconds()), Position: [3]float32{float32(at.Sub(start).Seconds())}})
			for m := k.next(k.now); m != nil; m = k.next(k.now) {
				if request, ok := m.(*wire.Timesync); ok && c.answers {
					there := k.now.Add(delay())
					k.now = there.Add(delay())
					k.tell(theAutopilot, &wire.Timesync{Answered: 1e9, Asked: 12345}) // to somebody else
					k.tell(theAutopilot, &wire.Timesync{Answered: int64(uptime(there)), Asked: request.Asked})
				}
			}
			then := at.Add(-100 * time.Millisecond)
			if p, ok := k.vehicle.Position(then); i%400 > 200 && (!ok || math.Abs(p[0]-then.Sub(start).Seconds()-c.bias) > c.most) {
				t.Fatalf("%+v: at %v it is at %v, %v", c, then.Sub(start), p[0], ok)
			}
		}
		if !k.log.has("rebooted") {
			t.Errorf("the log is %q", &k.log)
		}
	}
}

func TestStreamsAreAskedForUntilTheyCome(t *testing.T) {
	const all = "[30 25000][32 25000][132 50000]"
	k := newTalk(port.Address{})
	if asked := k.requests(); asked != "" {
		t.Errorf("with nobody there, it asks for %s", asked)
	}
	fly := func(from, to uint32) (asked string) {
		for millis := from; millis < to; millis += 25 {
			k.now = k.now.Add(25 * time.Millisecond)
			k.tell(theAutopilot, &wire.Attitude{BootMillis: millis})
			k.tell(theAutopilot, &wire.LocalPosition{BootMillis: millis})
			asked += k.requests()
		}
		return asked
	}
	if asked := fly(5000, 15000); asked != all+"[132 50000][132 50000][132 50000]" {
		t.Errorf("without a range finder, it asks for %s", asked)
	}
	if asked := fly(0, 500); asked != all {
		t.Errorf("after a reboot, it asks for %s", asked)
	}
	k.now = k.now.Add(5 * time.Second)
	if asked := k.requests() + fly(5500, 6000); asked != all || !k.log.has("silent") {
		t.Errorf("after a silence, it asks for %s, with the log %q", asked, &k.log)
	}

	k = newTalk(port.Address{Baud: 9600})
	k.tell(theAutopilot, &wire.Attitude{})
	if asked := k.requests(); asked != "[30 219791][32 219791][132 439583]" { // 480 of its 960 bytes a second
		t.Errorf("on a slow line, it asks for %s", asked)
	}
}
