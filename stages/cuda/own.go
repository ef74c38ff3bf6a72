package cuda

import (
	"errors"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Open is the [pipeline.Spec.Device] of a program's own stage that uses [As] or [Launch]. It opens
// the first GPU in its primary context, or the CPU. A program may also call it, for memory and
// streams that every graph can use.
func Open(gpu bool) (frame.Device, error) { return device.Open(gpu) }

var errNoDevice = errors.New("its Spec needs Device: cuda.Open")

// As gives [pipeline.Contract.Inputs] for a stage that reads one input as this kind of pixel,
// and the format in which it then arrives. Any other is converted, as the plan shows.
func As(in pipeline.Feed, p frame.Pixel) ([]pipeline.Needs, frame.Format) {
	if in.Format.Pixel == p {
		return nil, in.Format
	}
	convert, format := Convert{Format: p}, frame.Format{Pixel: p, Size: in.Format.Size}
	if c, err := convert.Plan([]pipeline.Feed{in}, &pipeline.Machine{}); err == nil { // else the planner reports it
		format = c.Format
	}
	return []pipeline.Needs{{Convert: convert}}, format
}
