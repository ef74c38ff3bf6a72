package mavlink

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/internal/monotonic"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/port"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

const (
	beatEvery = time.Second
	syncEvery = 500 * time.Millisecond
	// silence is how long an autopilot goes unheard before it is taken as gone.
	silence = 3500 * time.Millisecond
	// setBack is how far a clock goes back in a reboot at least, and in datagrams that swap places at most.
	setBack = 500 * time.Millisecond
)

// pilot is the talk with the autopilot, apart from results. The reader calls hear, and the writer next.
type pilot struct {
	self    wire.Sender
	want    Autopilot
	vehicle *pipeline.Vehicle
	log     *slog.Logger

	mu        sync.Mutex
	component uint8 // the autopilot's
	present   bool
	heard     time.Time // or when the wait for it began
	missed    bool      // its absence has been logged
	mistaken  bool      // and that it is another kind
	stranger  bool      // and that one of another system is there
	clock     clock
	uptimes   [3]time.Duration // the latest in an attitude, a position and an answer
	streams   [3]stream

	beatAt, syncAt time.Time // when the next is due
	asked          [8]int64  // the latest requests for the time, the newest first
	request        wire.Timesync
	requestedAt    time.Time // zero unless request awaits its answer

	// Room for the messages, so that none is allocated.
	in struct {
		beat       wire.Heartbeat
		sync       wire.Timesync
		attitude   wire.Attitude
		quaternion wire.AttitudeQuaternion
		position   wire.LocalPosition
		distance   wire.Distance
	}
	out struct {
		beat    wire.Heartbeat
		sync    wire.Timesync
		command wire.Command
	}
}

func newPilot(m MAVLink, a port.Address, v *pipeline.Vehicle, log *slog.Logger, now time.Time) *pilot {
	p := &pilot{self: m.self(), want: m.Autopilot, vehicle: v, log: log, component: 1, heard: now, streams: streamsFor(a)}
	p.out.beat = wire.Heartbeat{Type: wire.TypeOnboard, Autopilot: wire.AutopilotNone, Status: wire.StateActive, Version: 3}
	return p
}

// reconnect starts the talk again on a new line.
func (p *pilot) reconnect() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forget()
}

func (p *pilot) forget() {
	p.clock, p.uptimes = clock{}, [3]time.Duration{}
	p.beatAt, p.syncAt, p.requestedAt = time.Time{}, time.Time{}, time.Time{}
	for i := range p.streams {
		p.streams[i].reset()
	}
}

// hear reports whether a packet is the autopilot's, and whether there is now something to say at once.
func (p *pilot) hear(packet *wire.Packet, at time.Time) (ours, urgent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if packet.ID == wire.HeartbeatID && !p.hearBeat(packet) || packet.Sender != (wire.Sender{System: p.self.System, Component: p.component}) {
		return false, false
	}
	if !p.present {
		p.log.Info("the autopilot is there", "system", packet.System, "component", packet.Component)
		p.forget()
		p.present, p.missed, urgent = true, false, true
	}
	p.heard = at
	if packet.ID == wire.TimesyncID {
		p.hearSync(packet, at)
	} else {
		p.hearMotion(packet, at)
	}
	return true, urgent || p.syncAt.IsZero() || !p.requestedAt.IsZero()
}

// hearBeat reports whether it is a flight controller's. Some gimbals and ground stations name an autopilot too.
func (p *pilot) hearBeat(packet *wire.Packet) bool {
	beat := &p.in.beat
	packet.Decode(beat)
	switch beat.Type {
	case wire.TypeTracker, wire.TypeGroundStation, wire.TypeOnboard, wire.TypeGimbal:
		return false
	}
	is := ArduPilot
	if beat.Autopilot == wire.AutopilotPX4 {
		is = PX4
	} else if beat.Autopilot != wire.AutopilotArduPilot {
		return false
	}
	if packet.System != p.self.System {
		if !p.present && !p.stranger {
			p.stranger = true
			p.log.Warn("an autopilot of another system is ignored; if it is this vehicle's, set system_id", "its", packet.System, "system_id", p.self.System)
		}
		return false
	}
	if !p.present {
		p.component = packet.Component
	}
	if is != p.want && packet.Component == p.component && !p.mistaken {
		p.mistaken = true
		p.log.Warn("the autopilot is of another kind, and will misread or ignore results; change the key autopilot", "is", is.String(), "autopilot", p.want.String())
	}
	return true
}

func (p *pilot) hearSync(packet *wire.Packet, at time.Time) {
	m := &p.in.sync
	packet.Decode(m)
	switch {
	case m.System != 0 && m.System != p.self.System, m.Component != 0 && m.Component != p.self.Component:
	case m.Answered == 0:
		p.request, p.requestedAt = *m, at
	case m.Answered > 0 && m.Asked != 0 && slices.Contains(p.asked[:], m.Asked): // answers to others come here too
		uptime := time.Duration(m.Answered) % wrap
		p.watch(&p.uptimes[2], uptime)
		p.clock.sync(monotonic.Zero().Add(time.Duration(m.Asked)), at, uptime)
	}
}

// watch notices a reboot, from the uptimes in one kind of message.
func (p *pilot) watch(latest *time.Duration, uptime time.Duration) {
	if uptime < *latest-setBack {
		p.log.Warn("the autopilot has rebooted")
		p.forget()
	}
	*latest = uptime
}

// next returns what is to be said now, or nil. It is valid until the next call.
func (p *pilot) next(now time.Time) wire.Message {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.Sub(p.heard) > silence && !p.missed {
		p.present, p.missed = false, true
		p.log.Warn("the autopilot is silent; check the address or baud rate, system_id, and that its port speaks MAVLink", "system_id", p.self.System)
	}
	switch {
	case !p.requestedAt.IsZero():
		// The asker takes the answer for the middle of its wait, so the time spent here is halved too.
		middle := p.requestedAt.Sub(monotonic.Zero()) + now.Sub(p.requestedAt)/2
		p.out.sync = wire.Timesync{Answered: int64(middle), Asked: p.request.Asked, System: p.self.System, Component: p.component}
		p.requestedAt = time.Time{}
		return &p.out.sync
	case due(&p.beatAt, beatEvery, now):
		return &p.out.beat
	case !p.present:
		return nil
	case due(&p.syncAt, syncEvery, now):
		copy(p.asked[1:], p.asked[:])
		p.asked[0] = int64(now.Sub(monotonic.Zero()))
		p.out.sync = wire.Timesync{Asked: p.asked[0], System: p.self.System, Component: p.component}
		return &p.out.sync
	}
	for i := range p.streams {
		if s := &p.streams[i]; s.lacking(now) {
			p.out.command = wire.Command{
				Command: wire.SetMessageInterval, Params: [7]float32{float32(s.id), float32(s.every.Microseconds())},
				System: p.self.System, Component: p.component,
			}
			return &p.out.command
		}
	}
	return nil
}

// due reports whether a time has come, and then sets the next. It is early by up to half a tick, and not late by one.
func due(at *time.Time, every time.Duration, now time.Time) bool {
	if now.Before(*at) {
		return false
	}
	*at = now.Add(every - tick/2)
	return true
}
