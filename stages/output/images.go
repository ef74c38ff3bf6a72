package output

import (
	"context"
	"io"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/atomicfile"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/numbered"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// Images writes each frame to a file.
type Images struct {
	Path    string `key:"path" required:"true" path:"true" writes:"true" numbered:"true" doc:"A name that ends in .png, .jpg or .npy, such as out/%05d.png. The counter starts at 0 and stands in the last part of the path; without one, each frame replaces the file. %% is a percent sign. Folders are made as needed. An array is height x width, with a last axis for colour; a tensor keeps the four axes of its layout, except for disparity and depth."`
	Quality int    `key:"quality" min:"1" max:"100" default:"95" doc:"The quality of a JPEG."`
}

// Spec implements [pipeline.Stage].
func (Images) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "images", Sink: true, Device: device.Open,
		Doc: "Writes each frame as a PNG, a JPEG or a NumPy array. A file appears whole or not at all.",
	}
}

// Validate checks the path's ending and its counter.
func (s Images) Validate() error {
	_, _, err := s.parse()
	return err
}

func (s Images) parse() (numbered.Pattern, fileType, error) {
	pattern, err := numbered.Parse(s.Path)
	if err != nil {
		return numbered.Pattern{}, nil, &pipeline.KeyError{Key: "path", Err: err}
	}
	kind, err := s.fileType()
	return pattern, kind, err
}

// Plan implements [pipeline.Operator].
func (s Images) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	pattern, kind, err := s.parse()
	if err != nil {
		return pipeline.Contract{}, err
	}
	given := in[0].Format.Pixel
	stored := kind.stores(given)
	if in[0].Format.IsFloats() && stored != given {
		return pipeline.Contract{}, pipeline.KeyErrorf("path", "floats are not a picture; end the path in .npy, or paint them with a colormap stage")
	}
	if given == frame.Tensor && stored != given {
		return pipeline.Contract{}, pipeline.KeyErrorf("path", "a tensor is not a picture; end the path in .npy")
	}
	c := pipeline.Contract{Access: pipeline.OnCPU, Blocks: true}
	if stored != given {
		c.Inputs = []pipeline.Needs{{Convert: cuda.Convert{Format: stored}}}
	}
	if !pattern.Counts() {
		c.Notes = []string{"the path has no counter such as %05d, so each frame replaces the file"}
	}
	c.Work = pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) {
		written, err := pipeline.Keep(env, func() (*counter, error) {
			return new(counter), atomicfile.Check(pattern.Name(0))
		})
		if err != nil {
			return nil, &pipeline.KeyError{Key: "path", Err: err}
		}
		return &imageWriter{pattern, kind.newEncoder(), written}, nil
	})
	return c, nil
}

// counter goes on counting when a change of format replaces the worker.
type counter uint64

func (*counter) Close() error { return nil }

type imageWriter struct {
	pattern numbered.Pattern
	encode  encoder
	written *counter
}

func (w *imageWriter) Process(ctx context.Context, in []*frame.Frame, _ *frame.Frame) error {
	name := w.pattern.Name(uint64(*w.written))
	if err := atomicfile.WriteContext(ctx, name, func(to io.Writer) error { return w.encode(to, in[0]) }); err != nil {
		return &pipeline.KeyError{Key: "path", Err: err}
	}
	*w.written++
	return nil
}

func (*imageWriter) Close() error { return nil }
