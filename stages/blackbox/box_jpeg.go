package blackbox

import (
	"bytes"
	"image"
	"image/jpeg"
	"math"

	"github.com/eglpipe/eglpipe/frame"
)

// samples locates one of a picture's three channels: a byte every step, for 1<<across by 1<<down pixels.
type samples struct{ plane, offset, step, across, down int }

// jpegSamples has red, green and blue, or Y, U and V, for each format of 8-bit colour.
var jpegSamples = map[frame.Pixel][3]samples{
	frame.RGB:  {{0, 0, 3, 0, 0}, {0, 1, 3, 0, 0}, {0, 2, 3, 0, 0}},
	frame.BGR:  {{0, 2, 3, 0, 0}, {0, 1, 3, 0, 0}, {0, 0, 3, 0, 0}},
	frame.RGBA: {{0, 0, 4, 0, 0}, {0, 1, 4, 0, 0}, {0, 2, 4, 0, 0}},
	frame.RGBX: {{0, 0, 4, 0, 0}, {0, 1, 4, 0, 0}, {0, 2, 4, 0, 0}},
	frame.BGRA: {{0, 2, 4, 0, 0}, {0, 1, 4, 0, 0}, {0, 0, 4, 0, 0}},
	frame.BGRX: {{0, 2, 4, 0, 0}, {0, 1, 4, 0, 0}, {0, 0, 4, 0, 0}},
	frame.NV12: {{0, 0, 1, 0, 0}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1}},
	frame.NV21: {{0, 0, 1, 0, 0}, {1, 1, 2, 1, 1}, {1, 0, 2, 1, 1}},
	frame.I420: {{0, 0, 1, 0, 0}, {1, 0, 1, 1, 1}, {2, 0, 1, 1, 1}},
	frame.I422: {{0, 0, 1, 0, 0}, {1, 0, 1, 1, 0}, {2, 0, 1, 1, 0}},
	frame.I444: {{0, 0, 1, 0, 0}, {1, 0, 1, 0, 0}, {2, 0, 1, 0, 0}},
	frame.YUY2: {{0, 0, 2, 0, 0}, {0, 1, 4, 1, 0}, {0, 3, 4, 1, 0}},
	frame.UYVY: {{0, 1, 2, 0, 0}, {0, 0, 4, 1, 0}, {0, 2, 4, 1, 0}},
}

func fitsJPEG(p frame.Pixel) bool {
	_, ok := jpegSamples[p]
	return ok || p == frame.Gray8
}

// jpegMaker compresses the frames of one format.
type jpegMaker struct {
	options jpeg.Options
	gray    image.Gray
	color   *image.YCbCr // nil for grey
	weights [3][4]int32  // of a pixel's samples and 1 in JPEG's Y, Cb and Cr, times 65536
	file    jpegFile
}

// jpegFile has the method without which the encoder would allocate a buffer.
type jpegFile struct{ bytes.Buffer }

func (*jpegFile) Flush() error { return nil }

func newJPEGMaker(f frame.Format, quality int) *jpegMaker {
	m := &jpegMaker{options: jpeg.Options{Quality: quality}}
	if f.Pixel == frame.Gray8 {
		return m
	}
	m.color = image.NewYCbCr(image.Rectangle{Max: f.Size}, image.YCbCrSubsampleRatio444)
	// A JPEG is always BT.601 of full range.
	mix, black := lumaChroma(frame.BT601), [3]float64{}
	if f.Pixel.IsYUV() {
		toRGB, _ := lumaChroma(f.Color.Matrix).Inverse()
		mix, black = mix.Mul(toRGB), [3]float64{0, 128, 128}
		if f.Color.Range == frame.Limited {
			mix, black[0] = mix.Mul(frame.Matrix{{255.0 / 219, 0, 0}, {0, 255.0 / 224, 0}, {0, 0, 255.0 / 224}}), 16
		}
	}
	for i, zero := range [...]float64{0, 128, 128} {
		for j, weight := range append(mix[i][:], zero+0.5-mix.Apply(black)[i]) {
			m.weights[i][j] = int32(math.Round(weight * 65536))
		}
	}
	return m
}

// lumaChroma takes red, green and blue to luma and to chroma around 0.
func lumaChroma(c frame.ColorMatrix) frame.Matrix {
	k := [...][2]float64{frame.BT601: {0.299, 0.114}, frame.BT709: {0.2126, 0.0722}, frame.BT2020: {0.2627, 0.0593}}[c]
	r, g, b := k[0], 1-k[0]-k[1], k[1]
	return frame.Matrix{{r, g, b}, {-r / (2 - 2*b), -g / (2 - 2*b), 0.5}, {0.5, -g / (2 - 2*r), -b / (2 - 2*r)}}
}

// encode returns a file that lasts until the next call.
func (m *jpegMaker) encode(f *frame.Frame) ([]byte, error) {
	var picture image.Image = m.color
	if m.color == nil {
		m.gray, picture = image.Gray{Pix: f.Planes[0].Data, Stride: f.Planes[0].Pitch, Rect: image.Rectangle{Max: f.Format.Size}}, &m.gray
	} else {
		m.convert(f)
	}
	m.file.Reset()
	err := jpeg.Encode(&m.file, picture, &m.options)
	return m.file.Bytes(), err
}

func (m *jpegMaker) convert(f *frame.Frame) {
	at, w, width := jpegSamples[f.Format.Pixel], &m.weights, f.Format.Size.X
	narrow := func(n int32) byte { return byte(min(max(n>>16, 0), 255)) }
	for y := range f.Format.Size.Y {
		row := func(s samples) []byte { return f.Row(s.plane, y>>s.down)[s.offset:] }
		first, second, third := row(at[0]), row(at[1]), row(at[2])
		luma, blue, red := m.color.Y[y*width:][:width], m.color.Cb[y*width:][:width], m.color.Cr[y*width:][:width]
		for x := range luma {
			shared := x >> (at[1].across & 1) * at[1].step
			a, b, c := int32(first[x*at[0].step]), int32(second[shared]), int32(third[shared])
			luma[x] = narrow(w[0][0]*a + w[0][1]*b + w[0][2]*c + w[0][3])
			blue[x] = narrow(w[1][0]*a + w[1][1]*b + w[1][2]*c + w[1][3])
			red[x] = narrow(w[2][0]*a + w[2][1]*b + w[2][2]*c + w[2][3])
		}
	}
}
