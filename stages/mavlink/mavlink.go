// Package mavlink sends a pipeline's results to an autopilot, and learns the vehicle's motion from it.
//
// A worker only leaves results in an outbox. One goroutine owns the line and writes, and another reads.
package mavlink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/port"
	"github.com/eglpipe/eglpipe/stages/mavlink/internal/wire"
)

const (
	defaultMaxAge   = 200 * time.Millisecond
	onboardComputer = 191
)

// MAVLink sends its inputs' landing targets, obstacles and flow, and fills [pipeline.Run.Vehicle].
type MAVLink struct {
	To          string        `key:"to" required:"true" doc:"udp://host:port sends there, udpin://host:port listens there, and serial:///dev/ttyTHS1?baud=921600 opens a serial port."`
	Autopilot   Autopilot     `key:"autopilot" required:"true" doc:"Whose conventions the messages follow."`
	SystemID    int           `key:"system_id" min:"1" max:"255" default:"1" doc:"The vehicle's system id, which this stage shares with its autopilot."`
	ComponentID int           `key:"component_id" min:"2" max:"255" default:"191" doc:"This stage's component id. The autopilot's own is 1."`
	MaxAge      time.Duration `key:"max_age" min:"1ms" max:"1m" default:"200ms" doc:"A result is not sent if it would be older than this, from capture, once it has left."`
}

// Autopilot is a flight controller's firmware.
type Autopilot uint8

// The autopilots.
const (
	ArduPilot Autopilot = iota + 1
	PX4
)

// Choices lists the names that a file may use, indexed by value.
func (Autopilot) Choices() []string { return []string{"", "ardupilot", "px4"} }

func (a Autopilot) String() string { return enum.Name(a) }

// Spec implements [pipeline.Stage].
func (MAVLink) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "mavlink", Sink: true, MaxInputs: 64, Partial: true, Restarts: true, Outward: true,
		Doc: "Sends each input's landing target, obstacles and flow to an autopilot, and reads the vehicle's attitude, position and height from it.",
	}
}

// Validate checks what the tags cannot.
func (m MAVLink) Validate() error {
	_, err := m.address()
	return err
}

func (m MAVLink) address() (port.Address, error) {
	a, err := port.Parse(m.To)
	if err != nil {
		return a, &pipeline.KeyError{Key: "to", Err: err}
	}
	return a, nil
}

func (m MAVLink) self() wire.Sender {
	return wire.Sender{System: uint8(cmp.Or(m.SystemID, 1)), Component: uint8(cmp.Or(m.ComponentID, onboardComputer))}
}

func (m MAVLink) maxAge() time.Duration { return cmp.Or(m.MaxAge, defaultMaxAge) }

// Plan implements [pipeline.Operator].
func (m MAVLink) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	address, err := m.address()
	if err != nil {
		return pipeline.Contract{}, err
	}
	c := pipeline.Contract{Access: pipeline.Untouched, Join: pipeline.Each}
	note := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.Contains(c.Notes, text) {
			c.Notes = append(c.Notes, text)
		}
	}
	note("speaks to %v as component %d of system %d, over %v", m.Autopilot, m.self().Component, m.self().System, address)
	for _, feed := range in {
		if feed.View == nil {
			continue
		}
		if feed.StandIn {
			c.Fallbacks = append(c.Fallbacks, fmt.Sprintf("the results of %s are not sent, because a test picture stands in for its camera", feed.Stage))
		}
		if feed.View.Mount == nil {
			note("%s has no mount, so for a landing target or flow it is taken to face down from the vehicle's origin, with the image's top forward", feed.Source)
		}
		if !feed.Live {
			note("%s is not live, so its results are sent as fast as they come", feed.Source)
			c.Blocks = true
		}
	}
	c.Work = pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) {
		l, err := pipeline.Keep(env, func() (*link, error) { return openLink(m, address, env) })
		if err != nil {
			return nil, &pipeline.KeyError{Key: "to", Err: err}
		}
		return pipeline.WorkerFunc(func(ctx context.Context, in []*frame.Frame, _ *frame.Frame) (err error) {
			for i, f := range in {
				if f == nil || env.Inputs[i].StandIn {
					continue
				}
				if l.outbox.post(f); !env.Inputs[i].Live { // a file can wait, and so loses nothing
					err = errors.Join(err, l.outbox.drain(ctx))
				}
			}
			return err
		}), nil
	})
	return c, nil
}
