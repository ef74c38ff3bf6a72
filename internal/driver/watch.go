package driver

import (
	"context"

	"github.com/eglpipe/eglpipe/frame"
)

// Witness is a [frame.Device] that can tell whose work has faulted. After a fault on a GPU, every call
// in the process fails alike, so the first to notice is seldom the one to blame.
type Witness interface {
	Watch(stage string) (Watch, error)
	// Faulted reports whether err comes from a fault, after which the device is of no use.
	Faulted(err error) bool
	// Suspects lists the stages whose watched work was under way, the oldest work first, if err
	// comes from a fault. The cause is err without the call that noticed it.
	Suspects(err error) (stages []string, cause error)
}

// Watch marks where a stage's work stands in its stream.
type Watch interface {
	Begin(ctx context.Context, s frame.Stream) error
	End(ctx context.Context, s frame.Stream) error
}

// WatchFor returns a watch that has a run name this stage if the work between Begin and End faults.
// It does nothing on a device that is no [Witness].
func WatchFor(d frame.Device, stage string) (Watch, error) {
	if w, ok := d.(Witness); ok {
		return w.Watch(stage)
	}
	return unwatched{}, nil
}

type unwatched struct{}

func (unwatched) Begin(context.Context, frame.Stream) error { return nil }
func (unwatched) End(context.Context, frame.Stream) error   { return nil }
