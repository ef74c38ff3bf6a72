package mavlink

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/port"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

func everything() frame.Results {
	return frame.Results{Target: posed(1, 1, 4).Target, Obstacles: around(0.3, 10, map[int]float64{0: 2}).Obstacles, Flow: flowing(0.01, 0, 1).Flow}
}

func TestMaxAgeCountsTheTimeOnTheLine(t *testing.T) {
	for _, c := range []struct {
		baud, age int
		want      string
	}{
		{0, 199, "[149 330 100]"}, {0, 201, "[]"},
		// At 9600 baud, 179 bytes take 186 ms, 72 take 75 ms, and 56 take 58 ms.
		{9600, 10, "[149 330 100]"}, {9600, 20, "[149 100]"}, {9600, 130, "[100]"}, {9600, 150, "[]"},
	} {
		d, at := newDesk(ArduPilot, port.Address{Baud: c.baud}), time.Now()
		d.post(shot("cam", at, nil, everything()))
		now, sent := at.Add(time.Duration(c.age)*time.Millisecond), []uint32{}
		for m, _ := d.take(now); m != nil; m, _ = d.take(now) {
			sent = append(sent, m.ID())
		}
		d.losses.close()
		if lost := 3 - len(sent); fmt.Sprint(sent) != c.want || lost > 0 && !strings.HasSuffix(d.log.String(), fmt.Sprintf("max_age\" total=%d\n", lost)) {
			t.Errorf("%+v: sent %v, with the log %q", c, sent, &d.log)
		}
	}
}

func TestASlowLineTakesTheNewestOfEachKindInTurn(t *testing.T) {
	d, at, sent := newDesk(ArduPilot, port.Address{}), time.Now(), map[uint32]int{}
	for range 300 {
		at = at.Add(frameTime)
		d.post(shot("cam", at, nil, everything()))
		m, _ := d.take(at)
		if target, ok := m.(*wire.LandingTarget); ok && target.Micros != micros(at) {
			t.Fatalf("the target is %d µs behind", micros(at)-target.Micros)
		}
		sent[m.ID()]++
	}
	if fmt.Sprint(sent) != "map[100:100 149:100 330:100]" || strings.Count(d.log.String(), "\n") != 1 {
		t.Errorf("sent %v, with the log %q", sent, &d.log)
	}
}

func TestTheSteadyStateAllocatesNothing(t *testing.T) {
	d, at := newDesk(PX4, port.Address{}), time.Now()
	p := newPilot(MAVLink{Autopilot: PX4}, port.Address{}, d.vehicle, slog.New(slog.DiscardHandler), at)
	f, packet, attitude, position := shot("cam", at, nil, everything()), make([]byte, 0, wire.MaxPacket), &wire.Attitude{}, &wire.LocalPosition{}
	var parser wire.Parser
	hear, results := func(packet *wire.Packet) { p.hear(packet, at) }, 0
	cycle := func() {
		at = at.Add(frameTime)
		attitude.BootMillis, position.BootMillis = attitude.BootMillis+20, position.BootMillis+20
		parser.Feed(wire.Append(wire.Append(packet, theAutopilot, 0, attitude), theAutopilot, 0, position), hear)
		f.Captured = at
		d.post(f)
		for p.next(at) != nil {
		}
		for m, _ := d.take(at); m != nil; m, _ = d.take(at) {
			wire.Append(packet, theAutopilot, 0, m)
			results++
		}
	}
	if n := testing.AllocsPerRun(200, cycle); n != 0 || results != 3*201 {
		t.Errorf("%v allocations a frame, for %d results", n, results)
	}
}
