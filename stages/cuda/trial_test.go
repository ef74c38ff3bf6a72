package cuda

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// trial is one operator on one picture.
type trial struct {
	op     pipeline.Operator
	in     rig.Picture
	camera *frame.Camera
}

func (c trial) String() string {
	text := fmt.Sprintf("%T%+v of %s", c.op, c.op, c.in.Format)
	if c.camera != nil {
		text += " through " + c.camera.Lens.String()
	}
	return text
}

func (c trial) feed() pipeline.Feed {
	return pipeline.Feed{Format: c.in.Format, Source: "cam", View: &frame.View{SourceSize: c.in.Format.Size, Camera: c.camera}}
}

func plan(t testing.TB, op pipeline.Operator, in pipeline.Feed) pipeline.Contract {
	t.Helper()
	c, err := op.Plan([]pipeline.Feed{in}, &pipeline.Machine{})
	if err != nil {
		t.Fatal(err)
	}
	c.View = cmp.Or(c.View, in.View)
	return c
}

// noise gives each seed another colour matrix and range.
func noise(p frame.Pixel, size image.Point, seed int) rig.Picture {
	f := frame.Format{Pixel: p, Size: size}
	if p.IsYUV() {
		f.Color = frame.Color{Matrix: frame.ColorMatrix(1 + seed%3), Range: frame.ColorRange(1 + seed/3%2)}
	}
	picture := rig.Noise(f, byte(seed))
	for _, plane := range picture.Planes {
		for i := 1; p == frame.I420P10 && i < len(plane); i += 2 {
			plane[i] &= 3
		}
	}
	return picture
}

// check compares what the operator made with the reference. Beyond the output's own
// rounding it allows a tenth of an 8-bit level, for positions in float32.
func (c trial) check(t testing.TB, got rig.Picture) {
	t.Helper()
	picture, grayAs := decode(c.in), c.in.Format.Color.Matrix
	var want []float64
	switch op := c.op.(type) {
	case Blur, Sobel, Morphology:
		return // their reference is OpenCV, in the suite
	case Resize:
		picture = picture.resize(op)
	case Undistort:
		picture = picture.undistort(c.camera)
	case Tensor:
		picture = picture.resize(Resize{cmp.Or(op.Size, picture.size), op.Filter, op.Fit})
		want = encodeTensor(picture, op, grayAs)
	}
	if want == nil {
		want = encode(picture, got.Format, grayAs)
	}
	tolerance := 0.6
	switch f := got.Format; {
	case f.Pixel == frame.Gray16:
		tolerance = 26
	case f.Pixel == frame.Tensor && f.Tensor.DType != frame.Uint8:
		tolerance = 0.0025 // the suite's tensors span at most 5, where float16 steps by 0.002
	}
	compare(t, c.String(), got, want, tolerance)
}

// oneLevel is how far two ways to run a job may differ. A tensor of floats is not rounded
// to levels, and the suite's have 255 of them in a span of 1 or more.
func oneLevel(f frame.Format) float64 {
	if f.Pixel == frame.Tensor && f.Tensor.DType != frame.Uint8 {
		return 1.0 / 255
	}
	return 1
}

func numbers(p rig.Picture) (all []float64) {
	for _, plane := range p.Planes {
		for i := 0; i < len(plane); i += numberBytes(p.Format) {
			all = append(all, number(p.Format, plane[i:]))
		}
	}
	return all
}

// compare reports how many numbers are off, and where the first few are.
func compare(t testing.TB, what string, got rig.Picture, want []float64, tolerance float64) {
	t.Helper()
	values := numbers(got)
	if len(values) != len(want) {
		t.Errorf("%s: %s has %d numbers, want %d", what, got.Format, len(values), len(want))
		return
	}
	wrong, worst, examples := 0, 0.0, ""
	for i, v := range values {
		if off := math.Abs(v - want[i]); off > tolerance || math.IsNaN(off) {
			if wrong, worst = wrong+1, max(worst, off); wrong <= 4 {
				examples += fmt.Sprintf("\n\t%s is %.6g, want %.6g", position(got, i), v, want[i])
			}
		}
	}
	if wrong > 0 {
		t.Errorf("%s: %d of %d numbers of %s are off by over %g, at worst %.4g:%s", what, wrong, len(want), got.Format, tolerance, worst, examples)
	}
}

func position(p rig.Picture, number int) string {
	offset, plane := number*numberBytes(p.Format), 0
	for ; offset >= len(p.Planes[plane]); plane++ {
		offset -= len(p.Planes[plane])
	}
	rowBytes, _ := p.Format.Plane(plane)
	return fmt.Sprintf("plane %d row %d byte %d", plane, offset/rowBytes, offset%rowBytes)
}
