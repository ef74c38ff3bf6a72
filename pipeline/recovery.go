package pipeline

import (
	"time"

	"github.com/eglpipe/eglpipe/internal/enum"
)

// Recovery holds the keys that every stage has for its faults.
type Recovery struct {
	OnError  OnError       `key:"on_error" doc:"What a failure of this stage does. With auto, live sources restart, as do recordings, streams and displays behind them; the rest stop the run."`
	Watchdog time.Duration `key:"watchdog" min:"200ms" doc:"The stage fails if it gives no frame for this long, or takes this long over one."`
}

// OnError is what happens when a stage fails.
type OnError uint8

// The error policies.
const (
	AutoOnError    OnError = iota // see [Spec.Restarts] and [SourceInfo.NoReopen]
	StopOnError                   // the run fails
	RestartOnError                // the stage is closed and started again, for as long as it takes
	DisableOnError                // the rest of the graph goes on without it
)

// Choices lists the names that a file may use, indexed by value.
func (OnError) Choices() []string { return []string{"auto", "stop", "restart", "disable"} }

// String returns the name that Choices has for the value.
func (o OnError) String() string { return enum.Name(o) }

// State is what a stage is doing.
type State uint8

// The states of a stage.
const (
	Waiting    State = iota // to be started, or for a frame from a silent source
	Running                 // it is ready for frames, which may not come
	Restarting              // it has failed, and has not worked since
	Hung                    // a call has not returned in time
	Disabled                // it has failed, and the graph goes on without it
	Ended                   // no more frames will come to it
)

// Choices lists the names, indexed by value.
func (State) Choices() []string {
	return []string{"waiting", "running", "restarting", "hung", "disabled", "ended"}
}

// String returns the name that Choices has for the value.
func (s State) String() string { return enum.Name(s) }

// MarshalText gives the name.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a name.
func (s *State) UnmarshalText(name []byte) error { return enum.Parse(s, name) }
