package cuda

import (
	"cmp"
	"errors"
	"image"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sampler"
)

// Tensor turns frames into a model's input: (x*Scale - Mean) / Std, for x from 0 to 255.
type Tensor struct {
	Size   image.Point  `key:"size" default:"the input's" doc:"The width and height of the tensor."`
	Filter Filter       `key:"filter" doc:"How colours between pixels are found."`
	Fit    Fit          `key:"fit" doc:"What happens when the aspect ratio changes. Bars are black before they are normalised."`
	Order  Order        `key:"order" doc:"The channels."`
	Layout frame.Layout `key:"layout" doc:"The order of the axes."`
	DType  frame.DType  `key:"dtype" doc:"The type of the numbers."`
	Scale  float64      `key:"scale" min:"1e-9" max:"1e9" default:"1/255, or 1 for uint8" doc:"Multiplies each value, which starts between 0 and 255."`
	Mean   []float64    `key:"mean" default:"0" doc:"Subtracted after scaling: one number, or one for each channel in the tensor's order."`
	Std    []float64    `key:"std" default:"1" doc:"Divides last: one number, or one for each channel in the tensor's order."`
}

// Spec implements [pipeline.Stage].
func (Tensor) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type:   "tensor",
		Doc:    "Resizes and normalises frames into a model's input, as (x * scale - mean) / std.",
		Device: device.Open,
	}
}

// Validate checks mean and std against the channels.
func (t Tensor) Validate() error {
	err := errors.Join(t.checkCount("mean", t.Mean), t.checkCount("std", t.Std))
	if slices.ContainsFunc(t.Std, func(v float64) bool { return v <= 0 }) {
		err = errors.Join(err, pipeline.KeyErrorf("std", "std is %v, but it divides; make every number larger than 0", t.Std))
	}
	return err
}

func (t Tensor) checkCount(key string, values []float64) error {
	if len(values) <= 1 || len(values) == t.Order.channels() {
		return nil
	}
	return pipeline.KeyErrorf(key, "%s has %d numbers; give one, or one for each channel of %s", key, len(values), t.Order)
}

// Plan implements [pipeline.Operator].
func (t Tensor) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	to := frame.Format{
		Pixel:  frame.Tensor,
		Size:   cmp.Or(t.Size, in[0].Format.Size),
		Tensor: frame.TensorLayout{Channels: t.Order.channels(), Layout: t.Layout, DType: t.DType},
	}
	scale, view := Resize{Size: to.Size, Filter: t.Filter, Fit: t.Fit}.geometry(in[0])
	return contract(sampler.Job{From: in[0].Format, To: to, Map: scale, Numbers: t.numbers()}, view)
}

func (t Tensor) numbers() sampler.Numbers {
	scale := cmp.Or(t.Scale, 1.0/255)
	if t.DType == frame.Uint8 {
		scale = cmp.Or(t.Scale, 1)
	}
	n := sampler.Numbers{BGR: t.Order == OrderBGR}
	for i := range t.Order.channels() {
		std := ofChannel(t.Std, i, 1)
		n.Scale[i], n.Offset[i] = scale/std, -ofChannel(t.Mean, i, 0)/std
	}
	return n
}

func ofChannel(values []float64, i int, unset float64) float64 {
	if len(values) == 0 {
		return unset
	}
	return values[i%len(values)]
}

// Order is the channels of a tensor.
type Order uint8

// The channel orders.
const (
	OrderRGB Order = iota
	OrderBGR
	OrderGray // one channel
)

// Choices lists the names that a file may use, indexed by value.
func (Order) Choices() []string { return []string{"rgb", "bgr", "gray"} }

func (o Order) String() string { return enum.Name(o) }

func (o Order) channels() int {
	if o == OrderGray {
		return 1
	}
	return 3
}
