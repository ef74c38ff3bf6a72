package cuda

import (
	"fmt"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// planInput starts the contract of an operator on the device, whose Format is that of the frames
// that it gets: the input's own if it takes them, else those of a conversion.
func planInput(in []pipeline.Feed, takes bool, otherwise frame.Pixel) (pipeline.Contract, error) {
	c := pipeline.Contract{Access: pipeline.OnDevice, Inputs: []pipeline.Needs{{}}, Format: in[0].Format}
	if takes {
		return c, nil
	}
	convert := Convert{Format: otherwise}
	converted, err := convert.Plan(in, nil)
	if err != nil { // callers plan on, and return it last
		converted.Format = frame.Format{Pixel: otherwise, Size: c.Format.Size}
	}
	c.Inputs[0].Convert, c.Format = convert, converted.Format
	c.Notes = []string{fmt.Sprintf("%s is converted to %s first", in[0].Format.Pixel, otherwise)}
	return c, err
}

// planFilter is planInput for an operator that reads a window around each pixel.
func planFilter(in []pipeline.Feed, takes bool, otherwise frame.Pixel) (pipeline.Contract, error) {
	c, err := planInput(in, takes, otherwise)
	c.Inputs[0].Gathers = true
	return c, err
}
