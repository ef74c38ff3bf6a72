package cuda

import (
	"cmp"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sampler"
)

// Debayer makes colour frames of a sensor's raw ones.
type Debayer struct {
	Pattern      frame.BayerPattern `key:"pattern" doc:"The colours of the top-left 2x2 pixels, row by row. auto takes a Bayer input's; a grey input needs one."`
	Bits         int                `key:"bits" min:"8" max:"16" default:"the input's" doc:"How many low bits of a sample are used."`
	BlackLevel   int                `key:"black_level" min:"0" max:"65534" doc:"The sample that the sensor gives in the dark."`
	WhiteBalance []float64          `key:"white_balance" default:"[1, 1, 1]" doc:"The gains of red, green and blue."`
	Gamma        float64            `key:"gamma" min:"0.1" max:"5" default:"1" doc:"Each colour, from 0 to 1, is raised to 1 / gamma. A screen wants about 2.2."`
	Format       frame.Pixel        `key:"format" enum:"rgb,bgr,rgba,bgra,gray8,gray16,nv12,i420" default:"rgba" doc:"The pixel format to write."`
}

// Spec implements [pipeline.Stage].
func (Debayer) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type:   "debayer",
		Doc:    "Makes colour frames of raw Bayer ones by bilinear interpolation, with white balance and gamma.",
		Device: device.Open,
	}
}

// Validate checks the white balance.
func (d Debayer) Validate() error {
	const most = 64
	if n := len(d.WhiteBalance); n != 0 && n != 3 || slices.ContainsFunc(d.WhiteBalance, func(v float64) bool { return !(v > 0 && v <= most) }) {
		return pipeline.KeyErrorf("white_balance", "white_balance is %v; give gains for red, green and blue, each above 0 and at most %d, such as [1.8, 1, 1.5]", d.WhiteBalance, most)
	}
	return nil
}

// Plan implements [pipeline.Operator].
func (d Debayer) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	from := in[0].Format
	pattern, bits := from.Pixel.Bayer()
	stored := 8 * from.Bytes() / (from.Size.X * from.Size.Y)
	pattern, bits = cmp.Or(d.Pattern, pattern), cmp.Or(d.Bits, bits, stored)
	var err error
	switch {
	case !from.Pixel.IsBayer() && from.Pixel != frame.Gray8 && from.Pixel != frame.Gray16:
		err = pipeline.KeyErrorf("from", "the input is %s, which is not raw; read a source whose format is Bayer, gray8 or gray16", from.Pixel)
	case pattern == 0:
		err = pipeline.KeyErrorf("pattern", "the input is %s, which does not say where its colours lie; set pattern to rggb, bggr, grbg or gbrg", from.Pixel)
	case bits > stored:
		err = pipeline.KeyErrorf("bits", "bits is %d, but a sample of %s has %d; leave bits out, or read a 16-bit source", bits, from.Pixel, stored)
	case d.BlackLevel >= 1<<bits-1:
		err = pipeline.KeyErrorf("black_level", "black_level is %d, but white is %d at %d bits; make it smaller", d.BlackLevel, 1<<bits-1, bits)
	}
	if err != nil {
		return pipeline.Contract{}, err
	}
	from.Pixel = frame.Bayer(pattern, stored)
	job, err := Convert{Format: cmp.Or(d.Format, frame.RGBA)}.job(from)
	if err != nil {
		return pipeline.Contract{}, err
	}
	job.Raw = sampler.Raw{Bits: bits, Black: d.BlackLevel, Gamma: d.Gamma}
	copy(job.Raw.Gains[:], d.WhiteBalance)
	return contract(job, nil)
}
