package bench

import (
	"math"
	"math/rand/v2"

	"github.com/eglpipe/eglpipe/frame"
)

// Random returns the planes of a seeded random picture, back to back without padding.
func Random(f frame.Format, seed byte) []byte {
	pixels := make([]byte, f.Bytes())
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(pixels) // it never fails
	return pixels
}

// Smooth is like Random, with slow waves in 8-bit samples. Resampling them once or twice
// gives nearly the same picture, and no colour is clipped.
func Smooth(f frame.Format) []byte {
	pixels := make([]byte, 0, f.Bytes())
	for plane := range f.Pixel.Planes() {
		rowBytes, rows := f.Plane(plane)
		channels := max(rowBytes/f.Size.X, 1)
		swing := 60.0
		if f.Pixel.IsYUV() && plane > 0 {
			swing = 20
		}
		if f.Pixel == frame.NV12 && plane == 1 {
			channels = 2
		}
		across := make([]float64, rowBytes)
		for x := range across {
			across[x] = math.Sin(11*float64(x)/float64(rowBytes) + float64(x%channels))
		}
		for y := range rows {
			down := math.Cos(7*float64(y)/float64(rows) + float64(plane))
			for x := range rowBytes {
				pixels = append(pixels, byte(math.Round(128+swing*across[x]*down)))
			}
		}
	}
	return pixels
}

// packed returns a frame whose planes lie back to back in pixels.
func packed(f frame.Format, pixels []byte) *frame.Frame {
	out := &frame.Frame{Format: f, Buffer: frame.Buffer{Memory: frame.Host}}
	for i := range f.Pixel.Planes() {
		rowBytes, rows := f.Plane(i)
		out.Planes[i], pixels = frame.Plane{Data: pixels[:rowBytes*rows], Pitch: rowBytes}, pixels[rowBytes*rows:]
	}
	return out
}
