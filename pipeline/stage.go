package pipeline

import (
	"github.com/eglpipe/eglpipe/frame"
)

// Stage is a stage's settings: one struct, passed by value, that is also a [Source] or
// an [Operator]. Its zero values are the defaults, and its field tags declare its keys:
//
//	key:"name"       its name in a file; a field without one can be set only in Go
//	doc:"..."        a sentence or two, for the reference and the schema
//	required:"true"  it must be given
//	default:"text"   what the zero value stands for, for the reference
//	min:"1" max:"9"  the bounds of a number or a duration
//	enum:"a,b"       the names that it allows, of a uint8 type with a method Choices() []string
//	secret:"true"    the text is shown in no message
//	path:"true"      a file's name, relative to the file that holds it
//	writes:"true"    the path is written, so no other key of the graph may name its files
//	numbered:"true"  the path may hold a counter such as %05d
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
	// Rehearsal, if set, stands in for a sink in [Graph.Tune], and does its work with no effect.
	// Other sinks only have their frames read there.
	Rehearsal Operator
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
	Source  string      // the stage that numbers the frames
	Live    bool        // as in [SourceInfo]
	FPS     float64     // after every max_fps on the way; 0 if unknown
	StandIn bool        // as in [SourceInfo], so nothing may act on its results
	Codec   frame.Codec // of the frames' Packets, if they have any
}
