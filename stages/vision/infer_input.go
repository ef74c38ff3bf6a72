package vision

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/onnx"
	"github.com/eglpipe/eglpipe/pipeline"
)

// matchInput returns the shape in which a model takes a feed's tensors, or says what to change.
func matchInput(model string, port onnx.Port, in pipeline.Feed) ([]int, error) {
	takes := fmt.Sprintf("%s takes %s %s", model, onnx.ShapeText(port.Shape), port.Type)
	want := port.Shape
	switch len(want) {
	case 0:
		want, takes = []int{-1, -1, -1, -1}, fmt.Sprintf("%s takes %s", model, port.Type)
	case 3:
		want = slices.Concat([]int{1}, want)
	}
	switch {
	case len(want) != 4:
		return nil, pipeline.KeyErrorf("model", "%s, which is no picture, but %s gives %s; use a model whose input has channels, rows and columns", takes, in.Stage, in.Format)
	case want[0] > 1:
		return nil, pipeline.KeyErrorf("model", "%s, a batch of %d, but %s gives one %s at a time; export it with a batch of 1", takes, want[0], in.Stage, in.Format)
	case !slices.Contains(frame.Float32.Choices(), port.Type):
		return nil, pipeline.KeyErrorf("model", "%s, but %s gives %s; export it for float32, float16 or uint8", takes, in.Stage, in.Format)
	}
	f, t := in.Format, in.Format.Tensor
	if f.Pixel != frame.Tensor {
		f.Tensor.Channels = 3
		remedy := "put a tensor stage between them"
		if keys := tensorKeys(want, port.Type, f); len(keys) > 0 {
			remedy += ", with " + strings.Join(keys, ", ")
		}
		return nil, pipeline.KeyErrorf("from", "%s, but %s gives %s; %s", takes, in.Stage, in.Format, remedy)
	}
	shape := []int{1, t.Channels, f.Size.Y, f.Size.X}
	if t.Layout == frame.NHWC {
		shape = []int{1, f.Size.Y, f.Size.X, t.Channels}
	}
	if !slices.EqualFunc(want, shape, func(want, got int) bool { return want < 0 || want == got }) || port.Type != t.DType.String() {
		return nil, pipeline.KeyErrorf("from", "%s, but %s gives %s %s; give the tensor stage %s",
			takes, in.Stage, onnx.ShapeText(shape), t.DType, strings.Join(tensorKeys(want, port.Type, f), ", "))
	}
	if len(port.Shape) == 3 {
		return shape[1:], nil
	}
	return shape, nil
}

// tensorKeys lists the settings that take a tensor stage from the format f to a model's input.
func tensorKeys(want []int, dtype string, f frame.Format) (keys []string) {
	isChannels := func(side int) bool { return side > 0 && side <= 4 }
	layout := f.Tensor.Layout
	switch first, last := isChannels(want[1]), isChannels(want[3]); {
	case first && !last:
		layout = frame.NCHW
	case last && !first:
		layout = frame.NHWC
	}
	channels, height, width := want[1], want[2], want[3]
	if layout == frame.NHWC {
		height, width, channels = want[1], want[2], want[3]
	}
	if width < 0 {
		width = f.Size.X
	}
	if height < 0 {
		height = f.Size.Y
	}
	if width != f.Size.X || height != f.Size.Y {
		keys = append(keys, fmt.Sprintf("size: %dx%d", width, height))
	}
	if layout != f.Tensor.Layout {
		keys = append(keys, "layout: "+layout.String())
	}
	switch {
	case channels < 0 || channels == f.Tensor.Channels:
	case channels == 1:
		keys = append(keys, "order: gray")
	case channels == 3:
		keys = append(keys, "order: rgb or bgr")
	default:
		keys = append(keys, fmt.Sprintf("%d channels, which only a kernel can make", channels))
	}
	if dtype != f.Tensor.DType.String() {
		keys = append(keys, "dtype: "+dtype)
	}
	return keys
}
