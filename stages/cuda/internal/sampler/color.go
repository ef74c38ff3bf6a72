package sampler

import "github.com/eglpipe/eglpipe/frame"

// lumaWeights are those of red, green and blue.
var lumaWeights = [...][3]float64{
	frame.BT601:  {0.299, 0.587, 0.114},
	frame.BT709:  {0.2126, 0.7152, 0.0722},
	frame.BT2020: {0.2627, 0.678, 0.0593},
}

// coding takes red, green and blue, each from 0 to 1, to a format's stored channels:
// gain times the colour, plus black.
type coding struct {
	gain  frame.Matrix
	black [3]float64
}

func codingOf(f frame.Format, n Numbers) coding {
	p := pixels[f.Pixel]
	top := p.top()
	switch {
	case f.Pixel.IsYUV():
		return yuvCoding(p, f.Color)
	case p.swapped || f.Pixel == frame.Tensor && n.BGR:
		return coding{gain: frame.Matrix{{0, 0, top}, {0, top, 0}, {top, 0, 0}}}
	}
	return coding{gain: frame.Matrix{{top, 0, 0}, {0, top, 0}, {0, 0, top}}}
}

func yuvCoding(p pixel, c frame.Color) coding {
	level := float64(int(1) << (max(p.bits, 8) + p.padding - 8)) // one step of an 8-bit sample
	luma, chroma, foot := 219*level, 224*level, 16*level
	if c.Range == frame.FullRange {
		luma, chroma, foot = p.top(), p.top(), 0
	}
	w := lumaWeights[c.Matrix]
	u, v := chroma/2/(1-w[2]), chroma/2/(1-w[0])
	return coding{
		gain: frame.Matrix{
			{luma * w[0], luma * w[1], luma * w[2]},
			{-u * w[0], -u * w[1], u * (1 - w[2])},
			{v * (1 - w[0]), -v * w[1], -v * w[2]},
		},
		black: [3]float64{foot, 128 * level, 128 * level},
	}
}

func isGray(f frame.Format) bool {
	return f.Pixel == frame.Gray8 || f.Pixel == frame.Gray16 || f.Pixel == frame.Tensor && f.Tensor.Channels == 1
}

// tint returns the map from the source's stored channels to the target's, and the
// source's black.
func (j Job) tint() (gain frame.Matrix, offset, black [3]float64) {
	from, to := codingOf(j.From, Numbers{}), codingOf(j.To, j.Numbers)
	decode, _ := from.gain.Inverse()
	if isGray(j.From) {
		decode = frame.Matrix{decode[0], decode[0], decode[0]}
	}
	if isGray(j.To) {
		// The grey of a YUV frame is its own luma.
		w := lumaWeights[frame.BT601]
		if j.From.Pixel.IsYUV() {
			w = lumaWeights[j.From.Color.Matrix]
		}
		to.gain = to.gain.Mul(frame.Matrix{w, w, w})
	}
	gain = to.gain.Mul(decode)
	for i, v := range gain.Apply(from.black) {
		offset[i] = to.black[i] - v
	}
	return gain, offset, from.black
}
