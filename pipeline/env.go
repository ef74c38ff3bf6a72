package pipeline

import (
	"context"
	"io"
	"log/slog"

	"github.com/eglpipe/eglpipe/frame"
)

// Env is what a run gives to a worker.
type Env struct {
	Name   string       // the stage's
	Log    *slog.Logger // names the stage, and hides its secrets
	Device frame.Device // nil if no stage of the graph supplies one
	Stream frame.Stream // the chain's; nil without a device
	Inputs []Port       // in the order of its edges
	// Triggers brings the calls of [Run.Trigger], through every plan, to a [Spec.Triggered] stage.
	Triggers <-chan struct{}

	target  frame.Via // how the output of a [drawer] leaves GL
	run     *Run
	kept    *io.Closer
	pool    func(input int) *frame.Pool
	copied  func(input, bytes int)
	dropped func(input int, reason string)
}

// Port is one input of a worker, as the plan settled it.
type Port struct {
	Feed
	Via frame.Via
}

// Stop ends the whole run cleanly, as closing a window does. Any goroutine may call it.
func (e *Env) Stop() { e.run.Stop() }

// Stopping ends when the run is stopped or fails before its sources end; its cause is
// context.DeadlineExceeded after [Options.Duration]. The frames on their way still come, but
// a worker should then give up any wait that may last for ever.
func (e *Env) Stopping() context.Context { return e.run.stopping }

// Run returns the run that the stage is part of. Its plan is set before the first frame comes.
func (e *Env) Run() *Run { return e.run }

// Claim notes that the stage writes a path, and reports whether the run has done so before a
// restart or a reload. What it wrote then is no stranger's file, and must not be replaced.
func (e *Env) Claim(path string) (again bool) {
	_, again = e.run.claimed.LoadOrStore(path, true)
	return again
}

// Copied counts a copy that the worker made of an input's pixels.
func (e *Env) Copied(input, bytes int) { e.copied(input, bytes) }

// Dropped counts a frame of an input that the worker took and could not deal with, under a
// reason such as "link_down". Any goroutine may call it, also after the plan has ended.
func (e *Env) Dropped(input int, reason string) { e.dropped(input, reason) }

// Buffers lists all that an input's frames can lie in, from the first frame on. It is empty
// if they are lent by another stage.
func (e *Env) Buffers(input int) []frame.Buffer {
	if pool := e.pool(input); pool != nil {
		return pool.Buffers()
	}
	return nil
}

// Keep returns state that outlives a plan, such as a window or a file. The first call of
// a stage in a run opens it, later calls return it, and the end of the run closes it, as do
// a restart and a reload that changes the stage's settings.
func Keep[T io.Closer](e *Env, open func() (T, error)) (T, error) {
	if kept, ok := (*e.kept).(T); ok {
		return kept, nil
	}
	kept, err := open()
	if err == nil {
		*e.kept = kept
	}
	return kept, err
}
