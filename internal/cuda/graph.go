package cuda

// #include "driver.h"
import "C"

import (
	"errors"
	"time"
)

// Graph is a CUgraphExec: recorded work that one call enqueues.
type Graph uintptr

// Capture records what enqueue gives to the stream, without running it.
func (s Stream) Capture(enqueue func() error) (Graph, error) {
	if err := check("recording a graph", C.ep_capture_begin(C.ep_handle(s))); err != nil {
		return 0, err
	}
	failure := enqueue()
	g, err := made[Graph]("building a graph", C.ep_capture_end(C.ep_handle(s)))
	if failure != nil && err == nil {
		err = g.Close()
	}
	return g, errors.Join(failure, err)
}

// Replay enqueues a graph.
func (s Stream) Replay(g Graph) error {
	return check("launching a graph", C.ep_graph_launch(C.ep_handle(g), C.ep_handle(s)))
}

// Close destroys the graph.
func (g Graph) Close() error { return check("closing a graph", C.ep_graph_destroy(C.ep_handle(g))) }

// Time runs a graph twice, and returns what the second took by the GPU's own clock. The
// first keeps the GPU busy while the second is enqueued.
func (s Stream) Time(g Graph) (_ time.Duration, err error) {
	var marks [2]Event
	for i := range marks {
		if marks[i], err = NewTimedEvent(); err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, marks[i].Close()) }()
	}
	if err := errors.Join(s.Replay(g), s.Record(marks[0]), s.Replay(g), s.Record(marks[1]), s.Sync()); err != nil {
		return 0, err
	}
	return marks[1].Since(marks[0])
}
