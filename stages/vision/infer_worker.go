package vision

import (
	"context"
	"fmt"
	"strconv"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/onnx"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/vision/internal/decode"
)

// inferWork is all that a plan has settled.
type inferWork struct {
	model    *onnx.Model
	settings onnx.Settings
	input    []int
	outputs  []frame.Output // their shapes
	layout   *decode.Layout // nil if nothing is decoded
	options  decode.Options
	labels   []string
	raw      bool
}

// heldSession keeps a model in memory from one plan to the next.
type heldSession struct{ session *onnx.Session }

func (h *heldSession) Close() error {
	s := h.session
	if h.session = nil; s == nil {
		return nil
	}
	return s.Close()
}

func (w *inferWork) Start(env *pipeline.Env) (pipeline.Worker, error) {
	held, _ := pipeline.Keep(env, func() (*heldSession, error) { return &heldSession{}, nil })
	// This is the session that is held, unless the file has changed since the last plan.
	session, err := w.model.Open(w.settings)
	if err != nil {
		return nil, pipeline.KeyErrorf("model", "the %s provider cannot load the model: %w", w.settings.Provider, err)
	}
	err = held.Close()
	if held.session = session; err != nil {
		return nil, err
	}
	runner, err := session.NewRunner(w.input, env.Inputs[0].Format.Tensor.DType, w.outputs)
	if err != nil {
		return nil, err
	}
	return &inferWorker{w, env, runner, decode.New(w.layout, w.options), map[int]string{}}, nil
}

type inferWorker struct {
	*inferWork
	env     *pipeline.Env
	runner  *onnx.Runner
	decoder *decode.Decoder
	numbers map[int]string // the labels of classes that have none
}

func (w *inferWorker) Process(ctx context.Context, in []*frame.Frame, out *frame.Frame) error {
	tensor := &in[0].Planes[0]
	if rowBytes, _ := in[0].Format.Plane(0); tensor.Pitch != rowBytes {
		return fmt.Errorf("the tensor's rows of %d bytes lie %d apart; a tensor must have no padding", rowBytes, tensor.Pitch)
	}
	outputs, err := w.runner.Run(ctx, tensor.Data)
	if err != nil {
		return fmt.Errorf("running the model: %w", err)
	}
	if w.settings.Provider != onnx.CPU {
		w.env.Copied(0, w.runner.Bytes)
	}
	if w.raw {
		for _, o := range outputs {
			out.Results.AddOutput(o)
		}
	}
	if w.layout == nil {
		return nil
	}
	found, err := w.decoder.Decode(outputs)
	for _, d := range found {
		// A box that lies wholly in a letterbox's bars has nothing left.
		if d.Box = out.View.BoxToSource(d.Box); d.Box[0] < d.Box[2] && d.Box[1] < d.Box[3] {
			d.Label = w.label(d.Class)
			out.Results.Detections = append(out.Results.Detections, d)
		}
	}
	return err
}

func (w *inferWorker) label(class int) string {
	if class >= 0 && class < len(w.labels) {
		return w.labels[class]
	}
	if w.numbers[class] == "" {
		if w.numbers[class] = strconv.Itoa(class); w.labels != nil && len(w.numbers) == 1 {
			w.env.Log.Warn("the model has more classes than labels names; give its own labels", "class", class, "labels", len(w.labels))
		}
	}
	return w.numbers[class]
}

func (w *inferWorker) Close() error { return w.runner.Close() }
