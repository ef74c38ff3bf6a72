package frame

import "time"

// Origin is how a frame was stamped by the run that took it. The fields are those of [Meta].
type Origin struct {
	Source   string
	Seq      uint64
	Time     time.Duration
	Captured time.Time // by the clock of that machine
	Live     bool      // it came from a live source, and not from a file
}

// First returns the Origin of a frame that has been recorded or sent here, and otherwise its own
// stamps, without Live.
func (m *Meta) First() Origin {
	if m.Origin.Source != "" {
		return m.Origin
	}
	return Origin{Source: m.Source, Seq: m.Seq, Time: m.Time, Captured: m.Captured}
}

// Vehicle is how the vehicle stood when a frame was taken, as far as that was known when its source
// gave it. It travels with the frame, so that a replay or another machine finds the same results.
type Vehicle struct {
	// Attitude takes the vehicle's axes (forward, right, down) to north, east and down.
	Attitude               Quaternion
	Height                 float64 // metres from its origin straight down to the ground
	HasAttitude, HasHeight bool
}
