package pipeline

import (
	"context"
	"fmt"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// Stage is a stage's settings: one struct, passed by value, that is also a [Source] or
// an [Operator]. Its zero values are the defaults, and its field tags declare its keys.
// A file's name is tagged path:"true", with writes:"true" for an output and numbered:"true"
// if it may hold a counter, so that validation keeps outputs off the graph's other files.
//
// It may have a method Validate() error for rules that tags cannot state. That may read
// a file, but must open no device.
type Stage interface {
	Spec() Spec
}

// Spec is what is known of a stage before any format is.
type Spec struct {
	Type string // its name in a file
	Doc  string // one or two sentences
	// MaxInputs is the most inputs that an operator takes; 0 means one.
	MaxInputs int
	// MinInputs is the fewest; 0 means one.
	MinInputs int
	Sink      bool // it has no output
	// Partial says that the stage works on while some of its live inputs are lost or have yet
	// to give a frame. The [Feed] of one that has yet to holds only that stage's name, as Source.
	// It is for a sink that takes [Each] input, or a new source that joins [ByTime] or the [Latest].
	Partial bool
	// Exports says that an [Untouched] sink hands its input's buffers to other processes. They
	// then lie in shared memory, or in device memory that an EGLStream can carry.
	Exports bool
	// Restarts makes restart the stage's default on_error behind a live source. A source with it is
	// also tried again before its first frame. A [KeyError] from a stage that has never worked
	// still stops the run.
	Restarts bool
	// Packets says that an [Untouched] sink reads [frame.Frame.Packets] in place of pixels.
	Packets bool
	// Trigger is the value of a sink's key trigger: a stage that becomes its last input, unless the
	// sink reads that already. It does not count towards MaxInputs.
	Trigger string
	// Triggered says that the stage reads [Env.Triggers].
	Triggered bool
	// Outward says that the stage reaches a vehicle, another program or a flight's record, so that a
	// replay turns it off unless asked. It is a sink, or passes its input on.
	Outward bool
	// Device opens the GPU, or the CPU if gpu is false. A graph calls the first that it
	// finds; with none, all frames stay in host memory.
	Device func(gpu bool) (frame.Device, error)
	// Survey adds what the stage's Plan needs to know about this machine, whose GPU is
	// already described. With all, it adds what any settings would need.
	Survey func(m *Machine, all bool)
}

// Operator is a stage that reads frames.
type Operator interface {
	Stage
	// Plan says what the stage would do with these inputs. It opens no device and changes
	// nothing: the machine may be another, and it is called again when a format changes.
	Plan(in []Feed, m *Machine) (Contract, error)
}

// Checker is a stage that tries its settings on this machine before any source is opened, as
// with a compiler that only a driver has. It may return several errors, joined.
type Checker interface {
	Check(m *Machine) error
}

// Feed describes the frames that one stage puts out.
type Feed struct {
	Format  frame.Format
	View    *frame.View // nil only for an input that a partial stage lacks
	Stage   string      // that the reader names
	Source  string
	Live    bool
	FPS     float64     // after every max_fps on the way; 0 if unknown
	StandIn bool        // as in [SourceInfo], so nothing may act on its results
	Codec   frame.Codec // of the frames' Packets, if they have any
}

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
	// Screen is the GL that an [OnGL] stage draws with.
	Screen *Screen
	Notes  []string // for the plan
	// Fallbacks say what the stage does in place of what was asked. Under strict, each
	// is an error.
	Fallbacks []string
	Work      Work
}

// Access says which processor touches a stage's pixels.
type Access uint8

// The kinds of access.
const (
	OnCPU    Access = iota // through Plane.Data
	OnDevice               // by work on Env.Stream, on either backend
	OnEither               // on the device where an edge names device memory, else on the CPU
	OnGL                   // as a texture
	Untouched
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
	// NoStream says why an [OnGL] stage cannot read this input from an EGLStream's texture.
	NoStream string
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

// Work makes the worker for one plan.
type Work interface {
	Start(env *Env) (Worker, error)
}

// Fuser is a [Work] that can also do the work of the stage after it, in the same pass.
type Fuser interface {
	// Fuse returns the work of both, or false if that would change the result.
	Fuse(next Work) (Work, bool)
}

// Launcher is a [Work] whose worker gives its stream one launch a frame, and nothing else.
// Its shape can be tuned, and it can be part of a CUDA graph.
type Launcher interface {
	Kernel() *frame.Kernel
}

// Rehearser is a sink that can do its real work with no effect, for [Graph.Tune]. Any other
// sink is replaced.
type Rehearser interface {
	Rehearsed() Operator
}

// WorkFunc is a [Work] that is a function.
type WorkFunc func(env *Env) (Worker, error)

// Start calls f.
func (f WorkFunc) Start(env *Env) (Worker, error) { return f(env) }

// Worker processes frames until its plan ends.
type Worker interface {
	// Process reads the borrowed inputs and fills out, which is nil for a sink and has
	// its Meta set, and the inputs' Results, to which it may add. Work on the device need only be enqueued. It must return soon after
	// ctx ends.
	Process(ctx context.Context, in []*frame.Frame, out *frame.Frame) error
	// Close releases every frame that the worker has retained.
	Close() error
}

// WorkerFunc is a [Worker] that has nothing to close.
type WorkerFunc func(ctx context.Context, in []*frame.Frame, out *frame.Frame) error

// Process calls f.
func (f WorkerFunc) Process(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
	return f(ctx, in, out)
}

// Close does nothing.
func (WorkerFunc) Close() error { return nil }

// KeyError blames one of a stage's keys, so that the message can give its line.
// Validate, Plan and Open may return it, or several joined with errors.Join.
type KeyError struct {
	Key  string // such as "size" or "mount.facing"
	Line int    // within the key's text, from 1; 0 blames all of it
	Err  error
}

func (e *KeyError) Error() string { return e.Err.Error() }

func (e *KeyError) Unwrap() error { return e.Err }

// KeyErrorf returns a [KeyError] with a formatted cause.
func KeyErrorf(key, format string, args ...any) error {
	return &KeyError{Key: key, Err: fmt.Errorf(format, args...)}
}
