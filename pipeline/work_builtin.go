package pipeline

import "github.com/eglpipe/eglpipe/frame"

// What the planner looks for in the [Work] of a built-in stage. None of it is a promise to others.

// fuser can also do the work of the stage after it, in the same pass.
type fuser interface {
	// Fuse returns the work of both, or false if that would change the result.
	Fuse(next Work) (Work, bool)
}

// launcher has a worker that gives its stream one launch a frame, and nothing else. Its shape can
// be tuned, and it can be part of a CUDA graph.
type launcher interface {
	Kernel() *frame.Kernel
}

// drawer reads its input as a texture. Package glwork has the one type that does.
type drawer interface {
	Draws() (with *Screen, noStream string)
	StartDrawing(env *Env, target frame.Via) (Worker, error)
}

// contractOf plans an operator, and spells out in its contract what a [drawer] asks for.
func contractOf(op Operator, in []Feed, m *Machine) (Contract, error) {
	c, err := op.Plan(in, m)
	if d, draws := c.Work.(drawer); draws {
		c.Access = onGL
		c.screen, c.noStream = d.Draws()
		c.Work = WorkFunc(func(env *Env) (Worker, error) { return d.StartDrawing(env, env.target) })
	}
	return c, err
}
