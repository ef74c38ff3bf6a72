package frame

import "time"

// Meta says where and when a frame was taken. It reaches every sink.
type Meta struct {
	Source string // the name of the source stage
	Seq    uint64 // counts that source's frames from 0
	// Time is the position on the source's own clock. It starts near 0 and always rises.
	Time time.Duration
	// Captured is when a live frame was taken, or when a file's frame was read. It has a
	// monotonic reading, so time.Since gives the frame's age.
	Captured time.Time
	View     *View // shared by the frames of one stage; read-only
	Vehicle  VehicleState
	Origin   Origin // zero unless another run took the frame; see [Meta.Provenance]
}

// Origin is how a frame was stamped by the run that took it. The fields are those of [Meta].
type Origin struct {
	Source   string
	Seq      uint64
	Time     time.Duration
	Captured time.Time // by the clock of that machine
	Live     bool      // it came from a live source, and not from a file
}

// Provenance returns the stamps of the run that took the frame: its Origin if it has been recorded
// or sent here, and otherwise its own, without Live.
func (m *Meta) Provenance() Origin {
	if m.Origin.Source != "" {
		return m.Origin
	}
	return Origin{Source: m.Source, Seq: m.Seq, Time: m.Time, Captured: m.Captured}
}

// VehicleState is how the vehicle stood when a frame was taken, as far as that was known when its
// source gave it. It travels with the frame, so that a replay or another machine finds the same results.
type VehicleState struct {
	// Attitude takes the vehicle's axes (forward, right, down) to north, east and down.
	Attitude               Quaternion
	Height                 float64 // metres from its origin straight down to the ground
	HasAttitude, HasHeight bool
}
