package ros

import (
	"bytes"
	"errors"
	"image"
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/calib"
)

// Calibration is a CameraInfo less its header. Two can be compared with ==, so numbers are kept as bits.
type Calibration struct {
	size    image.Point
	model   [40]byte
	d       [16]uint64
	count   int // of d
	k, r    [9]uint64
	p       [12]uint64
	binning image.Point
	region  image.Rectangle
}

// ParseCameraInfo reads a CameraInfo.
func ParseCameraInfo(message []byte) (c Calibration, err error) {
	in := afterHeader(message)
	c.size.Y, c.size.X = int(in.Uint32()), int(in.Uint32())
	copy(c.model[:], in.Text())
	if c.count = in.Count(8); c.count > len(c.d) {
		return c, errors.New("it has more distortion coefficients than any model")
	}
	for _, numbers := range [...][]uint64{c.d[:c.count], c.k[:], c.r[:], c.p[:]} {
		for i := range numbers {
			numbers[i] = in.Uint64()
		}
	}
	c.binning = image.Pt(max(int(in.Uint32()), 1), max(int(in.Uint32()), 1))
	x, y, height, width := int(in.Uint32()), int(in.Uint32()), int(in.Uint32()), int(in.Uint32())
	c.region = image.Rect(x, y, x+width, y+height)
	return c, in.Err()
}

// Camera returns the model of the images, cropped and binned as they are, or nil for a camera that
// is not calibrated.
func (c *Calibration) Camera() (*frame.Camera, error) {
	numbers := func(bits []uint64) (v []float64) {
		for _, b := range bits {
			v = append(v, math.Float64frombits(b))
		}
		return v
	}
	model := string(bytes.TrimRight(c.model[:], "\x00"))
	camera, err := calib.FromInfo(c.size, model, numbers(c.d[:c.count]), numbers(c.k[:]), numbers(c.r[:]), numbers(c.p[:]))
	if camera == nil || err != nil {
		return nil, err
	}
	region := c.region
	if region.Empty() {
		region = image.Rectangle{Max: c.size}
	}
	size := image.Pt(region.Dx()/c.binning.X, region.Dy()/c.binning.Y)
	if !region.In(image.Rectangle{Max: c.size}) || min(size.X, size.Y) < 1 {
		return nil, errors.New("its roi or binning does not fit its width and height")
	}
	// A binned pixel's centre lies amid those that it sums.
	sx, sy := 1/float64(c.binning.X), 1/float64(c.binning.Y)
	x, y := float64(region.Min.X), float64(region.Min.Y)
	return camera.Moved(frame.Matrix{{sx, 0, (0.5-x)*sx - 0.5}, {0, sy, (0.5-y)*sy - 0.5}, {0, 0, 1}}, size), nil
}
