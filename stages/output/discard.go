// Package output holds the sinks that write frames to files, or nowhere.
//
// Each worker is called from its chain's goroutine, and starts none of its own.
package output

import (
	"context"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Discard takes frames and does nothing with them.
type Discard struct{}

// Spec implements [pipeline.Stage].
func (Discard) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "discard", Sink: true, MaxInputs: 64, Device: device.Open,
		Doc: "Takes frames, each input on its own, and does nothing with them. It ends a branch that is only to be measured.",
	}
}

// Plan implements [pipeline.Operator].
func (Discard) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	return pipeline.Contract{Access: pipeline.Untouched, Join: pipeline.Each, Work: discarder{}}, nil
}

type discarder struct{}

func (d discarder) Start(*pipeline.Env) (pipeline.Worker, error) { return d, nil }

func (discarder) Process(context.Context, []*frame.Frame, *frame.Frame) error { return nil }

func (discarder) Close() error { return nil }
