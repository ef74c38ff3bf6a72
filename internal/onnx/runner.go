package onnx

import (
	"context"
	"errors"
	"slices"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/eglpipe/eglpipe/frame"
)

// mostInputs bounds the wrappers that are kept for a source that lends ever new buffers.
const mostInputs = 256

// Runner runs a session on inputs of one shape, which it reads where they lie.
type Runner struct {
	Bytes int // of an input

	session *Session
	shape   ort.Shape
	dtype   ort.TensorElementDataType
	inputs  map[*byte][]ort.Value
	values  []ort.Value // the outputs; nil where the library is to make one
	outputs []frame.Output
	varies  bool // the outputs' shapes depend on the picture

	options *ort.RunOptions
	done    <-chan struct{} // of the context that ends a run
	unwatch func()
}

// NewRunner returns a runner that expects these outputs, from [Model.Shapes]. Without them, or
// once they prove to vary, each run allocates its own.
func (s *Session) NewRunner(input []int, dtype frame.DType, expected []frame.Output) (r *Runner, err error) {
	types := [...]ort.TensorElementDataType{
		frame.Float32: ort.TensorElementDataTypeFloat, frame.Float16: ort.TensorElementDataTypeFloat16, frame.Uint8: ort.TensorElementDataTypeUint8,
	}
	r = &Runner{
		session: s, shape: shapeOf(input), dtype: types[dtype], inputs: map[*byte][]ort.Value{},
		values: make([]ort.Value, len(s.model.Outputs)), unwatch: func() {},
		varies: expected == nil || slices.ContainsFunc(expected, func(o frame.Output) bool { return slices.Contains(o.Shape, 0) }),
	}
	r.Bytes = int(r.shape.FlattenedSize()) * dtype.Bytes()
	if r.options, err = ort.NewRunOptions(); err != nil {
		return nil, err
	}
	for i, p := range s.model.Outputs {
		if r.outputs = append(r.outputs, frame.Output{Name: p.Name}); r.varies {
			continue
		}
		t, err := ort.NewEmptyTensor[float32](shapeOf(expected[i].Shape))
		if err != nil {
			return nil, errors.Join(err, r.Close())
		}
		r.values[i], r.outputs[i].Shape, r.outputs[i].Data = steadyOf(t), expected[i].Shape, t.GetData()
	}
	return r, nil
}

// Run returns the outputs as float32, which last until the next call. It gives up between two
// of the model's nodes once ctx has ended.
func (r *Runner) Run(ctx context.Context, data []byte) ([]frame.Output, error) {
	input, err := r.wrap(data)
	if err == nil {
		err = r.watch(ctx)
	}
	if err != nil {
		return nil, err
	}
	if !r.varies {
		if err = r.session.inner.RunWithOptions(input, r.values, r.options); err == nil {
			return r.outputs, nil
		}
	}
	// No error tells a changed shape from other faults, so the second try decides.
	if ctx.Err() == nil {
		r.varies, err = true, r.runAfresh(input)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return r.outputs, err
}

func (r *Runner) runAfresh(input []ort.Value) error {
	if err := destroy(r.values); err != nil {
		return err
	}
	if err := r.session.inner.RunWithOptions(input, r.values, r.options); err != nil {
		return brief(err)
	}
	for i, v := range r.values {
		r.outputs[i].Shape, r.outputs[i].Data = ints(v.GetShape()), v.(*ort.Tensor[float32]).GetData()
	}
	return nil
}

// wrap returns the library's handle of a buffer, which holds only its address.
func (r *Runner) wrap(data []byte) ([]ort.Value, error) {
	if input, ok := r.inputs[&data[0]]; ok {
		return input, nil
	}
	if len(r.inputs) == mostInputs {
		if err := r.forgetInputs(); err != nil {
			return nil, err
		}
	}
	t, err := ort.NewCustomDataTensor(r.shape, data[:r.Bytes], r.dtype)
	if err != nil {
		return nil, err
	}
	r.inputs[&data[0]] = []ort.Value{steadyOf(t)}
	return r.inputs[&data[0]], nil
}

// watch makes ctx end a run. A pipeline gives the same one each time, so this seldom allocates.
func (r *Runner) watch(ctx context.Context) error {
	if ctx.Done() == r.done {
		return ctx.Err()
	}
	r.unwatch()
	if err := r.options.UnsetTerminate(); err != nil {
		return err
	}
	told := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = r.options.Terminate() // at worst, the run takes its time
		close(told)
	})
	r.done, r.unwatch = ctx.Done(), func() {
		if !stop() {
			<-told
		}
		r.done, r.unwatch = nil, func() {}
	}
	return ctx.Err()
}

func (r *Runner) forgetInputs() (err error) {
	for _, input := range r.inputs {
		err = errors.Join(err, destroy(input))
	}
	clear(r.inputs)
	return err
}

// Close leaves the session open.
func (r *Runner) Close() error {
	r.unwatch()
	return errors.Join(r.forgetInputs(), destroy(r.values), r.options.Destroy())
}

func destroy(values []ort.Value) (err error) {
	for i, v := range values {
		if values[i] = nil; v != nil {
			err = errors.Join(err, v.Destroy())
		}
	}
	return err
}

// steady is a value that does not allocate each time the binding asks for its handle.
type steady struct {
	ort.Value
	internals *ort.ValueInternalData
}

func steadyOf(v ort.Value) ort.Value { return &steady{v, v.GetInternals()} }

func (s *steady) GetInternals() *ort.ValueInternalData { return s.internals }
