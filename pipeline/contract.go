package pipeline

import (
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// Contract is an operator's answer to the planner.
type Contract struct {
	Access Access
	// Inputs has an entry for each input, or none if zero values will do.
	Inputs []Needs
	Join   Join
	// Tolerance is how far apart the frames of a join [ByTime] may be.
	Tolerance time.Duration
	// Timeout is how long a join of the [Latest] keeps the frame of a silent live input: a
	// second by default, and three of its frames' time at least.
	Timeout time.Duration
	// NewSource gives the output its own name, numbers and times, and none of the inputs'
	// results or geometry. Otherwise it continues the first input.
	NewSource bool
	// Passes says that the output is the first input's own pixels, which the worker must not
	// write, with the results that it adds. Format and View are ignored.
	Passes bool
	// Format and View describe the output, unless the stage is a sink. A nil View keeps
	// the first input's.
	Format frame.Format
	View   *frame.View
	// Arrays says that the stage's kernels read and write pictures in CUDA arrays too.
	Arrays bool
	// Blocks asks for a queue in front, because the stage waits for a screen or a disk.
	Blocks bool
	Notes  []string // for the plan
	// Fallbacks say what the stage does in place of what was asked. Under strict, each
	// is an error.
	Fallbacks []string
	Work      Work // required

	screen   *Screen // from a [drawer]
	noStream string
}

// Access says which processor touches a stage's pixels.
type Access uint8

// The kinds of access.
const (
	OnCPU     Access = iota // through Plane.Data
	OnDevice                // by work on Env.Stream, on either backend
	OnEither                // on the device where an edge names device memory, else on the CPU
	Untouched               // not at all: only results or packets are read
	onGL                    // as a texture; see [drawer]
)

// Needs is what an operator asks of one input.
type Needs struct {
	// Convert is put in front of the input, whose format the stage cannot take. The stage
	// must have planned for what Convert puts out.
	Convert   Operator
	Gathers   bool // reads are scattered or repeated, which uncached memory makes slow
	Holds     int  // frames that the stage retains between calls
	Queue     int  // the default length of the queue in front, if not the pipeline's
	Copies    int  // of each frame, that the worker makes and reports with [Env.Copied]
	Untouched bool // only its results are read, so its pixels may lie anywhere
}

// Join says how the inputs of a stage meet.
type Join uint8

// The ways in which inputs meet.
const (
	BySequence Join = iota // one frame of each input, all with the same number
	Each                   // one frame at a time, for a sink; the other inputs are nil
	ByTime                 // one frame of each input, all captured within [Contract.Tolerance]
	// Latest gives the latest frame of each input, or nil for one that has none. The first input
	// sets the pace; for a [Contract.NewSource], the fastest does.
	Latest
)
