package cuda

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"unsafe"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/driver"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Launch is the [pipeline.Work] of a stage that launches its own PTX once a frame, on its
// chain's stream. It needs a GPU, [Open] in the stage's Spec, and [pipeline.OnDevice].
//
// The kernel has one parameter, a struct. A is its Go form: the same fields in the same order,
// with uintptr for a pointer. For each frame, prepare fills it in and gives the shape, of which
// only Work must be set; that starts at least a thread for each item.
func Launch[A any](k *frame.Kernel, prepare func(args *A, in []*frame.Frame, out *frame.Frame) frame.Shape) pipeline.Work {
	return pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) {
		if env.Device == nil {
			return nil, errNoDevice
		}
		if err := checkParameter(k, reflect.TypeFor[A]()); err != nil {
			return nil, err
		}
		if !env.Device.Abilities().CUDA {
			return nil, fmt.Errorf("the kernel %s needs a GPU; let Plan give other work where Machine.GPU is nil", k.Name)
		}
		watch, err := driver.WatchFor(env.Device, env.Name)
		if err != nil {
			return nil, err
		}
		function, err := env.Device.Load(k)
		args := new(A)
		bytes := unsafe.Slice((*byte)(unsafe.Pointer(args)), unsafe.Sizeof(*args))
		return pipeline.WorkerFunc(func(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
			// A null pointer would fault, which ends CUDA for the whole process.
			if lacksPointer(in[0]) || lacksPointer(out) {
				return errors.New("its frames are not on the GPU; its Contract needs Access: pipeline.OnDevice")
			}
			shape := prepare(args, in, out)
			if shape.Work.X < 1 || shape.Work.Y < 1 {
				return fmt.Errorf("the launch of %s has no Work", k.Name)
			}
			if err := watch.Begin(ctx, env.Stream); err != nil {
				return err
			}
			return errors.Join(env.Stream.Launch(function, shape, bytes), watch.End(ctx, env.Stream))
		}), err
	})
}

func lacksPointer(f *frame.Frame) bool { return f != nil && f.Planes[0].Ptr == 0 }

var structParameter = regexp.MustCompile(`^\s*\.param\s[^,\[]*\.b8\s[^,\[]*\[(\d+)\]\s*$`)

// checkParameter does what the driver does not: it would read as many bytes as the kernel takes.
func checkParameter(k *frame.Kernel, args reflect.Type) error {
	entry := regexp.MustCompile(`\.entry\s+` + regexp.QuoteMeta(k.Name) + `\s*\(([^)]*)\)`).FindSubmatch(k.PTX)
	if entry == nil {
		return fmt.Errorf(`the PTX has no kernel %q; declare it extern "C" __global__`, k.Name)
	}
	size := structParameter.FindSubmatch(entry[1])
	switch {
	case size == nil:
		return fmt.Errorf("the kernel %s must have one parameter, a struct that holds its arguments", k.Name)
	case !isPlain(args):
		return fmt.Errorf("%s may hold only numbers of a fixed size; use int32 for an int, and uintptr for a pointer", args)
	case string(size[1]) != strconv.Itoa(int(args.Size())):
		return fmt.Errorf("the kernel %s takes a struct of %s bytes, but %s has %d", k.Name, size[1], args, args.Size())
	}
	return nil
}

func isPlain(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			if !isPlain(f.Type) {
				return false
			}
		}
		return true
	case reflect.Array:
		return isPlain(t.Elem())
	case reflect.Int, reflect.Uint:
		return false
	}
	return t.Kind() >= reflect.Bool && t.Kind() <= reflect.Float64
}
