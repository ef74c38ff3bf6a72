package cuda

import (
	"context"
	"errors"
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/usercode"
)

// Check implements [pipeline.Checker]. No format is known yet, so it compiles for the likeliest,
// which the worker then finds in the cache.
func (k Kernel) Check(m *pipeline.Machine) error {
	code, err := k.load()
	if err == nil {
		err = needsGPU(code, m)
	}
	if err != nil {
		return err
	}
	inputs, _ := code.Inputs()
	formats := make([]frame.Pixel, 1+min(inputs, usercode.MaxInputs))
	for i := range formats[1:] {
		formats[1+i] = k.takes(code, i, frame.RGBA)
	}
	formats[0] = k.output(code, frame.Format{}, formats[1]).Pixel
	if m.GPU == nil {
		library, err := openOnCPU(code, formats)
		return errors.Join(err, library.Close())
	}
	kernel, err := code.ForGPU(*m.GPU, formats)
	if err != nil {
		return err
	}
	block := k.shape(code, image.Point{}).Block
	fits, err := code.Try(kernel, block.X*block.Y)
	if err == nil && !fits {
		err = pipeline.KeyErrorf("block", "this GPU has too few registers for the kernel in blocks of %dx%d; make block smaller", block.X, block.Y)
	}
	return err
}

func openOnCPU(code *usercode.Code, formats []frame.Pixel) (*usercode.Library, error) {
	object, err := code.ForCPU(formats)
	if err != nil {
		return nil, err
	}
	return usercode.Open(object)
}

type kernelWork struct {
	code    *usercode.Code
	formats []frame.Pixel // the output's, and then each input's
	shape   frame.Shape
}

// loadedKernels has a stage's code for each row of formats that it has met. It outlives a plan,
// because a device unloads nothing until the run ends.
type loadedKernels map[string]loadedKernel

type loadedKernel struct {
	function frame.Function
	library  *usercode.Library // nil on a GPU
}

func (all loadedKernels) Close() (err error) {
	for _, k := range all {
		err = errors.Join(err, k.library.Close())
	}
	return err
}

func (w kernelWork) load(env *pipeline.Env, all loadedKernels) (loadedKernel, error) {
	key := fmt.Sprintf("%d", w.formats)
	k, ok := all[key]
	if ok {
		return k, nil
	}
	var kernel *frame.Kernel
	var err error
	if abilities := env.Device.Abilities(); abilities.CUDA {
		kernel, err = w.code.ForGPU(abilities, w.formats)
	} else if k.library, err = openOnCPU(w.code, w.formats); err == nil {
		kernel = k.library.Kernel
	}
	if err == nil {
		k.function, err = env.Device.Load(kernel)
	}
	if err != nil {
		return k, errors.Join(err, k.library.Close())
	}
	all[key] = k
	return k, nil
}

func (w kernelWork) Start(env *pipeline.Env) (pipeline.Worker, error) {
	all, _ := pipeline.Keep(env, func() (loadedKernels, error) { return loadedKernels{}, nil })
	return w.start(env, all)
}

func (w kernelWork) start(env *pipeline.Env, all loadedKernels) (pipeline.Worker, error) {
	k, err := w.load(env, all)
	if err != nil {
		return nil, err
	}
	watch, err := driver.WatchFor(env.Device, env.Name)
	if err != nil {
		return nil, err
	}
	frames := new(usercode.Frames)
	return pipeline.WorkerFunc(func(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
		if err := watch.Begin(ctx, env.Stream); err != nil {
			return err
		}
		return errors.Join(env.Stream.Launch(k.function, w.shape, frames.Args(env, in, out)), watch.End(ctx, env.Stream), k.library.Crash())
	}), nil
}
