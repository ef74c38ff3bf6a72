package mavlink

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

func TestAResultThatComesByTwoInputsIsSentOnce(t *testing.T) {
	p, socket := listen(t)
	g := pipeline.New()
	find := g.Add("find", finder(func(f *frame.Frame) {
		f.Results.Target = below
		f.Results.Target.ID = int(f.Seq)
	}), g.Add("cam", pictures(40, false)))
	g.Add("out", MAVLink{To: socket.url("udp"), Autopilot: ArduPilot, MaxAge: time.Minute}, find, g.Add("more", finder(func(*frame.Frame) {}), find))
	rig.Run(t, g)
	var m wire.LandingTarget
	for want := range uint8(40) {
		if p.await(&m); m.Number != want {
			t.Fatalf("got target %d, want %d", m.Number, want)
		}
	}
	if p.within(20*time.Millisecond, &m) {
		t.Errorf("then comes %+v", m)
	}
}

func TestPX4GetsAPlaceOnceItHasGivenItsOwn(t *testing.T) {
	p, socket := listen(t)
	fly(t, MAVLink{To: socket.url("udp"), Autopilot: PX4, SystemID: 4, MaxAge: time.Minute}, func(f *frame.Frame) { f.Results = posed(1, 0, 5) })
	var beat wire.Heartbeat
	if p.await(&beat); beat != (wire.Heartbeat{Type: 18, Autopilot: 8, Status: 4, Version: 3}) {
		t.Errorf("the heartbeat is %+v", beat)
	}
	var m wire.LandingTarget
	px4, booted := wire.Sender{System: 4, Component: 1}, time.Now().Add(-time.Hour)
	eventually(t, "a position", func() bool {
		uptime := uint32(time.Since(booted).Milliseconds())
		p.say(px4, &wire.Attitude{BootMillis: uptime})
		p.say(px4, &wire.LocalPosition{BootMillis: uptime, Position: [3]float32{10, 20, -5}})
		p.await(&m)
		return m.PositionValid == 1
	})
	if !near(m.Position[:], 10, 21, 0) {
		t.Errorf("got %+v", m)
	}
}

func TestAListeningLinkFollowsTheAutopilotAndNobodyElse(t *testing.T) {
	_, socket := listen(t)
	must(t, socket.Close())
	_, log := fly(t, MAVLink{To: socket.url("udpin"), Autopilot: ArduPilot}, seeTarget)
	eventually(t, "a word on the missing autopilot", func() bool { return log.has("nobody is at its other end") })
	dial := func() *peer {
		conn, err := net.Dial("udp", socket.LocalAddr().String())
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return &peer{t: t, conn: conn, write: conn.Write}
	}
	station := dial()
	for range 2 { // the second has come back on another port
		p := dial()
		p.say(theAutopilot, &wire.Heartbeat{Type: 2, Autopilot: wire.AutopilotArduPilot})
		station.say(wire.Sender{System: 255, Component: 190}, &wire.Heartbeat{Type: wire.TypeGroundStation, Autopilot: wire.AutopilotNone})
		for range 5 {
			p.await(&wire.LandingTarget{})
		}
	}
	if station.within(20*time.Millisecond, &wire.LandingTarget{}) {
		t.Error("the ground station gets targets")
	}
}

func TestAnAutopilotMayStartLate(t *testing.T) {
	p, socket := listen(t)
	must(t, socket.Close())
	r, _ := fly(t, MAVLink{To: socket.url("udp"), Autopilot: ArduPilot}, seeTarget)
	eventually(t, "frames", func() bool { return r.Stats().Stages["out"].Frames > 20 })
	var err error
	socket.UDPConn, err = net.ListenUDP("udp", socket.LocalAddr().(*net.UDPAddr))
	must(t, err)
	p.await(&wire.LandingTarget{})
	must(t, socket.Close())
}

func TestAPlanStatesItsDefaultsAndSendsNothing(t *testing.T) {
	_, socket := listen(t)
	g := pipeline.New()
	mounted := pictures(1, true)
	mounted.View.Mount = &forward
	g.Add("out", MAVLink{To: socket.url("udp"), Autopilot: PX4}, g.Add("belly", pictures(1, true)), g.Add("nose", mounted))
	plan, err := g.Plan(t.Context(), nil)
	must(t, err)
	var notes string
	for _, s := range plan.Stages {
		notes += strings.Join(s.Notes, "\n")
	}
	if !strings.Contains(notes, "belly has no mount") || strings.Contains(notes, "nose") || !strings.Contains(notes, "px4 as component 191 of system 1") {
		t.Errorf("the notes are %q", notes)
	}
	if g.Stage("out").Spec().Rehearsal != nil {
		t.Error("tune would run the stage")
	}
	must(t, socket.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	if n, err := socket.Read(make([]byte, 300)); err == nil {
		t.Errorf("%d bytes were sent", n)
	}
}

func TestWhatCannotBeOpenedAtTheStartStopsTheRun(t *testing.T) {
	_, taken := listen(t)
	for to, want := range map[string]string{
		taken.url("udpin"):                  "already in use",
		"serial://" + t.TempDir() + "/gone": "no such file",
		"serial:///dev/null":                "not a serial port",
		"udp:127.0.0.1:14550":               "write udp://host:port",
	} {
		g := pipeline.New()
		g.Add("out", MAVLink{To: to, Autopilot: PX4}, g.Add("cam", pictures(1000, true)))
		if err := g.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", to, err, want)
		}
	}
}

func TestAReloadKeepsTheLink(t *testing.T) {
	p, socket := listen(t)
	m := MAVLink{To: socket.url("udp"), Autopilot: ArduPilot}
	r, _ := fly(t, m, seeTarget)
	var target wire.LandingTarget
	p.await(&target)
	first, g := socket.from.String(), pipeline.New()
	g.Add("out", m, g.Add("other", finder(func(f *frame.Frame) { f.Results = posed(0, 0, 1) }), g.Add("cam", pictures(1<<30, true))))
	must(t, r.Reload(g))
	for target.Number != 7 {
		p.await(&target)
	}
	if socket.from.String() != first {
		t.Errorf("it sent from %s, and now from %s", first, socket.from)
	}
}
