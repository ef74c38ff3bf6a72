package vision

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/internal/onnx"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/vision/internal/decode"
)

// Infer runs an ONNX model on each tensor, and passes that on with what the model has found.
type Infer struct {
	Model         string     `key:"model" path:"true" required:"true" doc:"An .onnx file with one input. Stages that name one file, with the same provider and threads, share it in memory."`
	Decoder       Decoder    `key:"decoder" doc:"How the outputs become detections. auto and yolo go by their shapes, and raw leaves them to Go code."`
	Labels        string     `key:"labels" path:"true" default:"the classes' numbers" doc:"A text file with a class's name on each line."`
	Threshold     float64    `key:"threshold" min:"0.001" max:"1" default:"0.5" doc:"The least score of a detection."`
	Classes       []string   `key:"classes" default:"all" doc:"The classes to keep, by name or by number."`
	IoU           float64    `key:"iou" min:"0.01" max:"1" default:"0.45" doc:"A box that overlaps a better one of its class by more, as intersection over union, is dropped."`
	AcrossClasses bool       `key:"across_classes" doc:"Applies iou to boxes of different classes too, for a model that finds one thing under several names."`
	MaxDetections int        `key:"max_detections" min:"1" max:"1000" default:"300" doc:"The most detections in a frame. The best are kept."`
	Activation    Activation `key:"activation" doc:"What turns a classifier's numbers into scores. auto is softmax, or sigmoid for one number, unless they are probabilities already."`
	Background    *bool      `key:"background" default:"true" doc:"For decoder boxes: the first of several classes stands for nothing."`
	PixelBoxes    bool       `key:"pixel_boxes" doc:"For decoder boxes: the corners are in the tensor's pixels, not from 0 to 1."`
	Outputs       bool       `key:"outputs" doc:"Also puts the model's own tensors among the results, as decoder raw does."`
	Provider      Provider   `key:"provider" doc:"What runs the model. auto is cuda where the backend and ONNX Runtime have it, else cpu."`
	Threads       int        `key:"threads" min:"1" max:"256" default:"one for each core, and 8 at most" doc:"The CPU threads that work on a frame."`
}

// Spec implements [pipeline.Stage].
func (n Infer) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type:   "infer",
		Doc:    "Runs an ONNX model on the output of a tensor stage, and passes that on with the detections, in the source's pixels.",
		Survey: n.Provider.survey,
	}
}

// Validate finds no fault, since a pipeline is often written on another machine than the one that
// has the model.
func (Infer) Validate() error {
	// This is the last call before other libraries load, which it must precede. Check reports its error.
	_ = onnx.Load()
	return nil
}

// Check implements [pipeline.Checker].
func (n Infer) Check(*pipeline.Machine) error {
	_, modelErr := n.describe()
	_, labelsErr := readLabels(n.Labels)
	return errors.Join(modelErr, labelsErr)
}

func (n Infer) describe() (*onnx.Model, error) {
	m, err := onnx.Describe(n.Model)
	if err != nil {
		return nil, &pipeline.KeyError{Key: "model", Err: err}
	}
	return m, nil
}

// Plan implements [pipeline.Operator].
func (n Infer) Plan(in []pipeline.Feed, m *pipeline.Machine) (c pipeline.Contract, err error) {
	w, format := &inferWork{raw: n.Outputs || n.Decoder == RawDecoder}, in[0].Format
	if w.model, err = n.describe(); err != nil {
		return c, err
	}
	if w.input, err = matchInput(filepath.Base(n.Model), w.model.Input, in[0]); err != nil {
		return c, err
	}
	if w.outputs, err = w.model.Shapes(w.input, format.Tensor.DType); err != nil {
		return c, pipeline.KeyErrorf("model", "%s fails on the %s of %s (%w); give %[3]s the size that the model was made for", filepath.Base(n.Model), format, in[0].Stage, err)
	}
	if err := n.planDecoding(w, format); err != nil {
		return c, err
	}
	c = pipeline.Contract{Passes: true, Blocks: true, Inputs: make([]pipeline.Needs, 1), Work: w}
	w.settings.Threads = cmp.Or(n.Threads, min(runtime.GOMAXPROCS(0), 8))
	w.settings.Provider = n.Provider.plan(&c, m)
	if w.layout != nil {
		c.Notes = append(c.Notes, fmt.Sprintf("decoder %s reads %s", w.layout.Name, decode.Text(w.outputs)))
	}
	if w.raw {
		c.Notes = append(c.Notes, "the results carry a copy of "+decode.Text(w.outputs))
	}
	return c, nil
}

func (n Infer) planDecoding(w *inferWork, f frame.Format) (err error) {
	if n.Decoder != RawDecoder {
		if w.layout, err = decode.Choose(n.Decoder.String(), n.Decoder.layouts(), w.outputs, f.Size); err != nil {
			return &pipeline.KeyError{Key: "decoder", Err: err}
		}
	}
	if err := n.checkUnused(w.layout); err != nil || w.layout == nil {
		return err
	}
	w.options = decode.Options{
		Input: f.Size, Threshold: cmp.Or(n.Threshold, 0.5), Overlap: cmp.Or(n.IoU, 0.45), AnyClass: n.AcrossClasses, Most: cmp.Or(n.MaxDetections, 300),
		Background: n.Background == nil || *n.Background, Pixels: n.PixelBoxes, Activation: decode.Activation(n.Activation),
	}
	if w.labels, err = readLabels(n.Labels); err != nil {
		return err
	}
	classes, _ := w.layout.Fit(w.outputs)
	if w.layout == decode.Boxes && w.options.Background && n.Labels != "" && len(w.labels) == classes-1 {
		w.labels = slices.Insert(w.labels, 0, "background")
	}
	if n.Labels != "" && classes > 0 && len(w.labels) != classes {
		return pipeline.KeyErrorf("labels", "%s names %d classes, but decoder %s finds %d in %s; give the model's own labels, one on each line",
			filepath.Base(n.Labels), len(w.labels), w.layout.Name, classes, decode.Text(w.outputs))
	}
	w.options.Keep, err = chooseClasses(n.Classes, w.labels, classes)
	return err
}

// checkUnused refuses the keys that would do nothing with a layout, which is nil for raw.
func (n Infer) checkUnused(l *decode.Layout) error {
	var faults []error
	refuse := func(key string, given, used bool) {
		if name := RawDecoder.String(); given && !used {
			if l != nil {
				name = l.Name
			}
			faults = append(faults, pipeline.KeyErrorf(key, "%s does nothing with decoder %s; remove it", key, name))
		}
	}
	refuse("labels", n.Labels != "", l != nil)
	refuse("threshold", n.Threshold != 0, l != nil)
	refuse("classes", len(n.Classes) > 0, l != nil)
	refuse("max_detections", n.MaxDetections != 0, l != nil)
	refuse("iou", n.IoU != 0, l != nil && !l.Final)
	refuse("across_classes", n.AcrossClasses, l != nil && !l.Final)
	refuse("activation", n.Activation != AutoActivation, l == decode.Classifier)
	refuse("background", n.Background != nil, l == decode.Boxes)
	refuse("pixel_boxes", n.PixelBoxes, l == decode.Boxes)
	return errors.Join(faults...)
}

// Decoder is a layout of a model's outputs. docs/detection.md gives their shapes.
type Decoder uint8

// The decoders.
const (
	AutoDecoder Decoder = iota
	RawDecoder          // none: the tensors go into [frame.Results.Outputs]
	ClassifierDecoder
	YOLO // one of the next three
	YOLOv5
	YOLOv8
	YOLOEndToEnd
	BoxesDecoder
	FastestDet
)

// Choices lists the names that a file may use, indexed by value.
func (Decoder) Choices() []string {
	return []string{"auto", "raw", "classifier", "yolo", "yolov5", "yolov8", "yolo-end2end", "boxes", "fastestdet"}
}

func (d Decoder) String() string { return enum.Name(d) }

func (d Decoder) layouts() []*decode.Layout {
	return [...][]*decode.Layout{
		AutoDecoder: decode.Layouts, ClassifierDecoder: {decode.Classifier}, BoxesDecoder: {decode.Boxes}, FastestDet: {decode.FastestDet},
		YOLO: {decode.YOLOv5, decode.YOLOv8, decode.EndToEnd}, YOLOv5: {decode.YOLOv5}, YOLOv8: {decode.YOLOv8}, YOLOEndToEnd: {decode.EndToEnd},
	}[d]
}

// Activation is what turns a classifier's numbers into scores.
type Activation uint8

// The activations.
const (
	AutoActivation = Activation(decode.Guess)
	NoActivation   = Activation(decode.None)
	Softmax        = Activation(decode.Softmax)
	Sigmoid        = Activation(decode.Sigmoid)
)

// Choices lists the names that a file may use, indexed by value.
func (Activation) Choices() []string { return []string{"auto", "none", "softmax", "sigmoid"} }

func (a Activation) String() string { return enum.Name(a) }
