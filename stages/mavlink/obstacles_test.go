package mavlink

import (
	"math"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/port"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

var open = math.Inf(1)

func around(nearest, reach float64, sectors map[int]float64) (r frame.Results) {
	r.Obstacles = frame.Obstacles{Valid: true, Min: nearest, Max: reach}
	for i := range r.Obstacles.Distances {
		metres, seen := sectors[i]
		if !seen {
			metres = math.NaN()
		}
		r.Obstacles.Distances[i] = float32(metres)
	}
	return r
}

func checkSectors(t *testing.T, sent wire.Message, nearest, reach uint16, want map[int]uint16) {
	t.Helper()
	m := sent.(*wire.Obstacles)
	if m.Min != nearest || m.Max != reach || m.Frame != 12 || m.Step != 5 || m.FineStep != 5 || m.Offset != 0 {
		t.Errorf("got %+v", m)
	}
	for i, got := range m.Distances {
		if cm, seen := want[i]; seen && got != cm || !seen && got != 65535 {
			t.Errorf("sector %d is %d, want %v and the rest unknown", i, got, want)
		}
	}
}

func TestSectorsAreCentimetresClearOrUnknown(t *testing.T) {
	send := func(r frame.Results) wire.Message { return newDesk(PX4, port.Address{}).send(time.Now(), nil, r) }
	checkSectors(t, send(around(0.3, 10, map[int]float64{0: 2.5, 1: open, 2: 0.1, 3: 0, 4: -1, 5: -open, 6: 700, 7: 0.3, 71: 10})),
		30, 1000, map[int]uint16{0: 250, 1: 1001, 2: 31, 3: 31, 7: 31, 6: 1001, 71: 1000})
	checkSectors(t, send(around(0, 1000, map[int]float64{0: 0, 1: open, 2: 655.35})), 1, 65533, map[int]uint16{0: 2, 1: 65534, 2: 65534})
	for _, r := range []frame.Results{around(0.3, 10, nil), around(0.3, math.NaN(), map[int]float64{0: open}), around(0, 0, map[int]float64{0: open})} {
		if m := send(r); m != nil {
			t.Errorf("%+v is sent as %+v", r.Obstacles, m)
		}
	}
}

func TestCamerasShareOneHorizonWhileTheyAreFresh(t *testing.T) {
	d, start := newDesk(ArduPilot, port.Address{}), time.Now()
	d.post(shot("rear", start, nil, around(0.2, 5, map[int]float64{36: open, 18: 4, 19: open})))
	d.take(start)
	front := around(0.5, 20, map[int]float64{0: 12, 18: open, 19: 3})
	d.post(shot("front", start.Add(100*time.Millisecond), nil, front))
	m, deadline := d.take(start.Add(110 * time.Millisecond))
	checkSectors(t, m, 20, 500, map[int]uint16{0: 501, 18: 400, 19: 300, 36: 501})
	if deadline.Sub(start) != defaultMaxAge {
		t.Errorf("it may leave %v after the rear camera's capture", deadline.Sub(start))
	}
	d.post(shot("front", start.Add(200*time.Millisecond), nil, front))
	m, _ = d.take(start.Add(210 * time.Millisecond))
	checkSectors(t, m, 50, 2000, map[int]uint16{0: 1200, 18: 2001, 19: 300})
}
