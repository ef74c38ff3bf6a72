// Package glwork is how a built-in stage tells the planner that it draws with GL. It keeps no state,
// so any goroutine may use it.
package glwork

import (
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Work is the [pipeline.Work] of a stage that reads its input as a texture. Its worker is a
// [driver.ImageAllocator], and a [driver.TargetAllocator] too if the stage has an output.
type Work struct {
	Screen *pipeline.Screen // the machine's GL that it draws with
	// NoStream, if set, says why it cannot read the texture of an EGLStream.
	NoStream string
	// Begin makes the worker. Its output leaves GL by the target: eglimage, eglstream, glinterop
	// or readback.
	Begin func(env *pipeline.Env, target frame.Via) (pipeline.Worker, error)
}

// Draws is asked by the planner.
func (w Work) Draws() (with *pipeline.Screen, noStream string) { return w.Screen, w.NoStream }

// StartDrawing is what a run calls in place of Start.
func (w Work) StartDrawing(env *pipeline.Env, target frame.Via) (pipeline.Worker, error) {
	return w.Begin(env, target)
}

// Start implements [pipeline.Work], with the target that needs no plan.
func (w Work) Start(env *pipeline.Env) (pipeline.Worker, error) {
	return w.Begin(env, frame.GLReadback)
}
