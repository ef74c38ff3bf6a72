package blackbox

import (
	"bytes"
	"image"
	"image/jpeg"
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/stages/blackbox/internal/ros"
)

// jpegMaker compresses the frames of one format.
type jpegMaker struct {
	options jpeg.Options
	gray    image.Gray
	color   *image.YCbCr // nil for grey
	weights [3][4]int32  // of a pixel's ros.Channel and 1 in JPEG's Y, Cb and Cr, times 65536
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
	mix, black := ros.LumaChroma(frame.BT601), [3]float64{}
	if f.Pixel.IsYUV() {
		toRGB, _ := ros.LumaChroma(f.Color.Matrix).Inverse()
		mix, black = mix.Mul(toRGB), [3]float64{0, 128, 128}
		if f.Color.Range == frame.LimitedRange {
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
	at, w, width := [3]ros.Channel(ros.Channels(f.Format.Pixel)), &m.weights, f.Format.Size.X
	narrow := func(n int32) byte { return byte(min(max(n>>16, 0), 255)) }
	for y := range f.Format.Size.Y {
		row := func(s ros.Channel) []byte { return f.Row(s.Plane, y>>s.Down)[s.Offset:] }
		first, second, third := row(at[0]), row(at[1]), row(at[2])
		luma, blue, red := m.color.Y[y*width:][:width], m.color.Cb[y*width:][:width], m.color.Cr[y*width:][:width]
		for x := range luma {
			shared := x >> (at[1].Across & 1) * at[1].Step
			a, b, c := int32(first[x*at[0].Step]), int32(second[shared]), int32(third[shared])
			luma[x] = narrow(w[0][0]*a + w[0][1]*b + w[0][2]*c + w[0][3])
			blue[x] = narrow(w[1][0]*a + w[1][1]*b + w[1][2]*c + w[1][3])
			red[x] = narrow(w[2][0]*a + w[2][1]*b + w[2][2]*c + w[2][3])
		}
	}
}
