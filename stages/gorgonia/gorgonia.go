//go:build gorgonia

package gorgonia

import (
	"cmp"
	"context"
	"errors"
	"image"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/driver"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// Call is what a function is given for one frame. It is borrowed until the function returns.
type Call struct {
	Context cu.CUContext
	// Stream is where the function enqueues its work, for which it need not wait.
	Stream cu.Stream
	In     Image // must not be written
	Out    Image // zero for a sink
}

// Image is a frame as the GPU reaches it.
type Image struct{ *frame.Frame }

// Ptr is the address of a plane's first row.
func (i Image) Ptr(plane int) cu.DevicePtr { return cu.DevicePtr(i.Planes[plane].Ptr) }

// Pitch is the bytes from one row of a plane to the next.
func (i Image) Pitch(plane int) int { return i.Planes[plane].Pitch }

// Stage calls a function with each frame.
type Stage struct {
	Func   func(ctx context.Context, c *Call) error
	Input  frame.Pixel  // what the input is converted to; zero takes it as it comes
	Output frame.Format // a zero Pixel or Size is the input's
	Sink   bool         // there is no output
}

// Spec implements [pipeline.Stage].
func (s Stage) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "gorgonia", Doc: "Calls a Go function that uses gorgonia.org/cu.", Device: device.Open, Sink: s.Sink}
}

// Plan implements [pipeline.Operator].
func (s Stage) Plan(in []pipeline.Feed, m *pipeline.Machine) (pipeline.Contract, error) {
	c := pipeline.Contract{Access: pipeline.OnDevice, Inputs: make([]pipeline.Needs, 1), Work: pipeline.WorkFunc(s.start)}
	switch {
	case s.Func == nil:
		return c, errors.New("its Func is nil")
	case m.GPU == nil:
		return c, errors.New("gorgonia.org/cu needs a GPU, and there is none to use: " + m.NoGPU)
	}
	from := in[0].Format
	if s.Input != 0 && s.Input != from.Pixel {
		c.Inputs[0].Convert = cuda.Convert{Format: s.Input}
		converted, err := c.Inputs[0].Convert.Plan(in, m)
		if err != nil {
			return c, err
		}
		from, c.Notes = converted.Format, []string{"the input is converted to " + s.Input.String()}
	}
	if c.Format = s.Output; c.Format.Pixel == 0 {
		c.Format = from
	}
	c.Format.Size = cmp.Or(s.Output.Size, from.Size)
	c.View = stretched(in[0].View, from.Size, c.Format.Size)
	return c, nil
}

// stretched takes a change of size for a resize: where else the function moves pixels cannot be known.
func stretched(v *frame.View, from, to image.Point) *frame.View {
	resize, err := cuda.Resize{Size: to}.Plan([]pipeline.Feed{{Format: frame.Format{Pixel: frame.RGBA, Size: from}, View: v}}, &pipeline.Machine{})
	if from == to || err != nil { // the planner refuses an impossible size
		return v
	}
	return resize.View
}

func (s Stage) start(env *pipeline.Env) (pipeline.Worker, error) {
	watch, err := driver.WatchFor(env.Device, env.Name)
	if err != nil {
		return nil, err
	}
	handle := env.Stream.Handle()
	call := &Call{Stream: *(*cu.Stream)(unsafe.Pointer(&handle))} // cu cannot be given a stream in any other way
	if call.Context, err = cu.CurrentContext(); err != nil {
		return nil, err
	}
	return pipeline.WorkerFunc(func(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
		if err := watch.Begin(ctx, env.Stream); err != nil {
			return err
		}
		call.In, call.Out = Image{in[0]}, Image{out}
		return errors.Join(s.Func(ctx, call), watch.End(ctx, env.Stream))
	}), nil
}
