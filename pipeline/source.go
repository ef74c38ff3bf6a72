package pipeline

import (
	"context"
	"errors"
	"log/slog"

	"github.com/eglpipe/eglpipe/frame"
)

// Source is a stage that makes frames.
type Source interface {
	Stage
	// Open starts the source. The context covers only the opening.
	Open(ctx context.Context, env *SourceEnv) (Reader, error)
}

// Assumer is a [Source] that can tell from its settings what it would give. A plan for
// another machine uses that, and does not open it.
type Assumer interface {
	Assume(m *Machine) (frame.Format, SourceInfo, error)
}

// SourceEnv is what a run gives to a source.
type SourceEnv struct {
	Name string       // the stage's
	Log  *slog.Logger // names the stage, and hides its secrets
	// Holds is the most frames that the graph keeps from a source with [SourceInfo.Scarce].
	Holds int
	// Alloc, if set, gives the memory that the source should write its frames into: zero-copy
	// memory, or with Unpinned, host memory that other processes can map. Any thread may call
	// it, and its blocks may outlive the run.
	Alloc    frame.AllocFunc
	Unpinned bool
	// OnGPU says that a frame that is already in device memory of the first GPU's primary
	// context should stay there. Its pixels must be complete when Read returns it.
	OnGPU bool
	// Device is the graph's, if it has one.
	Device frame.Device
	// ForPlan says that only the first frame is wanted, to learn its format. Reading it should take
	// nothing away from a later run.
	ForPlan bool
	// Reopened says that the source has been lost, so nothing may stand in for it.
	Reopened bool
	// NoPixels says that every reader takes only packets, so nothing need be decoded.
	NoPixels bool
}

// ErrNewInfo is what [Reader.Read] returns once, in place of a frame, when [Reader.Info] will
// differ from the next frame on. That makes a new plan.
var ErrNewInfo = errors.New("the source has changed")

// Reader gives a source's frames to one goroutine.
type Reader interface {
	// Read returns the next frame with one reference, or io.EOF at the end. It sets the
	// frame's Format, Buffer, Time and Captured; a change of format or of memory makes
	// a new plan. If ctx ends first, no frame is lost, and Read may be called again.
	Read(ctx context.Context) (*frame.Frame, error)
	// Info is called after the first Read, and after each that changed the format.
	Info() SourceInfo
	// Progress may be called from any goroutine, also after Close.
	Progress() Progress
	// Close stops the source. Frames that are still retained stay valid.
	Close() error
}

// Retuner is a [Reader] that can take some changes of its stage's settings while it runs.
type Retuner interface {
	// Retune applies the settings of a reloaded stage of the same type, perhaps during a Read. It
	// reports false, and changes nothing, if they need the source to be opened again. An error
	// refuses the reload.
	Retune(s Stage) (bool, error)
}

// SourceInfo is what a plan needs to know of a source besides its format.
type SourceInfo struct {
	Live  bool    // frames come whether or not they are taken
	FPS   float64 // 0 if unknown
	Clock string  // where capture times come from, in a few words
	// NoReopen keeps a live source from being opened again by default after a failure or a silence,
	// because it would start from its beginning, or reconnects by itself.
	NoReopen bool
	// StandIn says that the pictures are made up, in place of a camera that is missing.
	StandIn bool
	// Relays says that another run took the frames, and that the reader sets their Origin and Vehicle.
	Relays bool
	// Codec is that of the frames' Packets, if they have any. NoPixels says that they have only those
	// and a Format, as [SourceEnv.NoPixels] allows.
	Codec    frame.Codec
	NoPixels bool
	// Scarce says that frames come from a small fixed pool, as a camera's do. A reader
	// that would keep many gets copies.
	Scarce bool
	// Lends, if set, is how many of those it can spare, where that is fewer than [SourceEnv.Holds].
	Lends int
	// UsesAlloc tells a plan for another machine that the source would use [SourceEnv.Alloc].
	UsesAlloc bool
	// OnGPU tells it that the frames would come in device memory. Arrays tells it that they would
	// come as CUDA arrays with [SourceEnv.OnGPU], and by one more copy without.
	OnGPU, Arrays bool
	// Copies counts the passes that the source makes over each frame after it is captured
	// or decoded, such as to turn it upright. Notes must explain them.
	Copies    int
	Notes     []string
	Fallbacks []string // as in [Contract]
	// View, if set, gives the camera model and the mounting for frames of this format,
	// with notes for the plan.
	View func(f frame.Format) (frame.View, []string, error)
}

// Progress is what a source knows of its own course.
type Progress struct {
	Done          float64 // the part of a file that has been read, from 0 to 1; 0 if unknown
	DriverDropped uint64  // frames lost before the graph saw them
}
