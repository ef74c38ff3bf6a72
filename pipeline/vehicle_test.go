package pipeline_test

import (
	"math"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

func TestAVehicleIsKnownBetweenAndNearItsSamples(t *testing.T) {
	var v pipeline.Vehicle
	start := time.Now()
	yaw := func(at time.Duration) frame.Quaternion { // 5 radians a second, with w kept positive
		sin, cos := math.Sincos(2.5 * at.Seconds())
		return frame.Quaternion{math.Abs(cos), 0, 0, sin * math.Copysign(1, cos)}
	}
	for _, at := range []time.Duration{0, 800 * ms, 400 * ms, 2000 * ms} {
		v.SetAttitude(start.Add(at), yaw(at))
		v.SetPosition(start.Add(at), [3]float64{at.Seconds(), 1, -2})
		v.SetHeight(start.Add(at), 2*at.Seconds())
	}
	v.SetHeight(start.Add(100*ms), math.NaN())
	for at, want := range map[time.Duration]time.Duration{
		-200 * ms: -1, -50 * ms: 0, 0: 0, 100 * ms: 100 * ms, 700 * ms: 700 * ms, 850 * ms: 800 * ms, 1400 * ms: -1, 2100 * ms: 2000 * ms, 2101 * ms: -1,
	} {
		q, turned := v.Attitude(start.Add(at))
		p, placed := v.Position(start.Add(at))
		h, high := v.Height(start.Add(at))
		off := math.Abs(p[0]-want.Seconds()) + math.Abs(p[2]+2) + math.Abs(h-2*want.Seconds()) + math.Abs(q.Matrix()[1][0]-math.Sin(5*want.Seconds()))
		if known := want >= 0; turned != known || placed != known || high != known || known && off > 1e-9 {
			t.Errorf("at %v it is at %v, %v high and turned by %v (%v)", at, p, h, q, turned)
		}
	}
}
