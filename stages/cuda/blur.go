package cuda

import (
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sampler"
)

// Blur smooths frames.
type Blur struct {
	Kind   BlurKind `key:"kind" doc:"A weighted mean, a plain mean, or the median, which removes specks and keeps edges."`
	Radius int      `key:"radius" min:"1" max:"63" default:"1, or 3 times sigma" doc:"The window is 2 * radius + 1 pixels each way. A median's radius is at most 15."`
	Sigma  float64  `key:"sigma" min:"0" max:"1000" default:"from the radius, as in OpenCV" doc:"The Gaussian's standard deviation, in pixels."`
}

// Spec implements [pipeline.Stage].
func (Blur) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "blur", Doc: "Smooths each channel, as OpenCV's GaussianBlur, blur and medianBlur do.", Device: device.Open}
}

// Validate checks the keys against the kind.
func (b Blur) Validate() error {
	switch {
	case b.Sigma != 0 && b.Kind != BlurGaussian:
		return pipeline.KeyErrorf("sigma", "a %s blur has no sigma; remove it, or use kind: gaussian", b.Kind)
	case b.Kind == BlurMedian && b.Radius > ops.MaxMedianRadius:
		return pipeline.KeyErrorf("radius", "a median's radius is at most %d, not %d; resize the picture first", ops.MaxMedianRadius, b.Radius)
	case b.Radius == 0 && b.radius() > ops.MaxRadius:
		return pipeline.KeyErrorf("sigma", "sigma %g needs a radius of %d, and the limit is %d; resize the picture first, or set radius", b.Sigma, b.radius(), ops.MaxRadius)
	}
	return nil
}

// radius follows sigma as it does in OpenCV for 8-bit pictures.
func (b Blur) radius() int {
	if b.Radius != 0 {
		return b.Radius
	}
	return max(int(math.RoundToEven(6*b.Sigma+1))/2, 1)
}

// Plan implements [pipeline.Operator].
func (b Blur) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	c, err := planFilter(in, sampler.Writes(in[0].Format.Pixel), frame.RGBA)
	windows := []ops.Window{b.window(samplesOf(c.Format, 0), b.radius(), b.Sigma)}
	for plane := 1; plane < c.Format.Pixel.Planes(); plane++ { // chroma, at half the size
		windows = append(windows, b.window(samplesOf(c.Format, plane), (b.radius()+1)/2, b.Sigma/2))
	}
	c.Work = filtering(windows)
	return c, err
}

func (b Blur) window(s ops.Samples, radius int, sigma float64) ops.Window {
	switch b.Kind {
	case BlurBox:
		return ops.Box(s, radius)
	case BlurMedian:
		return ops.Median(s, radius)
	case BlurGaussian:
	}
	return ops.Gaussian(s, radius, sigma)
}

// BlurKind is a way to smooth.
type BlurKind uint8

// The kinds of blur.
const (
	BlurGaussian BlurKind = iota
	BlurBox
	BlurMedian
)

// Choices lists the names that a file may use, indexed by value.
func (BlurKind) Choices() []string { return []string{"gaussian", "box", "median"} }

func (k BlurKind) String() string { return enum.Name(k) }
