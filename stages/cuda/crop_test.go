package cuda

import (
	"errors"
	"fmt"
	"image"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// movable has each size of sample, and each arrangement of planes.
var movable = []frame.Pixel{frame.Gray8, frame.Gray16, frame.RGB, frame.RGBA, frame.NV12, frame.I420}

func TestCrop(t *testing.T) {
	var rivals []rival
	for _, p := range movable {
		for i, size := range awkward {
			corner := size.Div(3).Add(image.Pt(i%4, 0).Mod(image.Rectangle{Max: size.Sub(size.Div(3))}))
			if p.IsYUV() {
				corner = corner.Div(2).Mul(2)
			}
			c := Crop{X: corner.X, Y: corner.Y, Size: size.Sub(corner).Mul(7).Div(8).Add(image.Pt(1, 1))}
			if i%3 == 0 {
				c.Size = size.Sub(corner)
			}
			call := fmt.Sprintf("[p[%d//s:][:-(-%d//s), %d//s:][:, :-(-%d//s)] for p, s in zip(planes, (1, 2, 2))]", c.Y, c.Size.Y, c.X, c.Size.X)
			rivals = append(rivals, rival{trial{op: c, in: noise(p, size, i)}, call, 0})
		}
	}
	// An odd corner lies between the chroma's samples.
	rivals = append(rivals, rival{
		trial{op: Crop{X: 3, Y: 4, Size: image.Pt(40, 30)}, in: noise(frame.NV12, image.Pt(64, 48), 0)},
		"[planes[0][4:34, 3:43], cv2.addWeighted(planes[1][2:17, 1:21], 0.5, planes[1][2:17, 2:22], 0.5, 0)]", 1,
	})
	suite(t, 0, rivals[:len(rivals)-1])
	t.Run("between chroma", func(t *testing.T) { suite(t, 1, rivals[len(rivals)-1:]) })
}

func TestBadGeometryIsRefusedWithItsKey(t *testing.T) {
	vga := feed(frame.NV12, 640, 480)
	calibrated := feed(frame.Gray8, 640, 480)
	calibrated.View.Camera = lens(frame.PlumbBob, vga.Format.Size, 0)
	for _, c := range []struct {
		op        pipeline.Operator
		in        pipeline.Feed
		key, text string
	}{
		{Crop{X: 640}, vga, "x", "from 0 to 639"},
		{Crop{Y: -1}, vga, "y", "from 0 to 479"},
		{Crop{X: 600, Y: 10, Size: image.Pt(41, 10)}, vga, "size", "at most 40x470"},
		{Crop{Size: image.Pt(10, 481)}, vga, "size", "640x480"},
		{Warp{Matrix: [][]float64{{1, 2, 0}, {2, 4, 5}}}, vga, "matrix", "singular"},
		{Warp{Matrix: [][]float64{{0.1, 0.7, 3}, {0.3, 2.1, 5}}}, vga, "matrix", "singular"},
		{Warp{Matrix: [][]float64{{0.1, 0.2, 0.3}, {0.4, 0.5, 0.6}, {0.7, 0.8, 0.9}}}, vga, "matrix", "singular"},
		{Warp{Matrix: [][]float64{{1e-30, 0, 0}, {0, 1, 0}}}, vga, "matrix", "singular"},
		{Warp{Matrix: [][]float64{{1, 0}, {0, 1}}}, vga, "matrix", "rows of three"},
		{Warp{Matrix: [][]float64{{1, 0, 0}}}, vga, "matrix", "two or three rows"},
		{Undistort{}, after(t, calibrated, Warp{Matrix: keystone}), "from", "before the warp"},
		{Undistort{Calibration: vgaCalibration(t)}, after(t, vga, Warp{Matrix: keystone}), "from", "before the warp"},
		{Debayer{Pattern: frame.RGGB}, vga, "from", "not raw"},
		{Debayer{}, calibrated, "pattern", "set pattern"},
		{Debayer{Pattern: frame.RGGB, Bits: 10}, calibrated, "bits", "has 8"},
		{Debayer{Pattern: frame.RGGB, BlackLevel: 255}, calibrated, "black_level", "white is 255"},
		{Debayer{}, feed(frame.Bayer(frame.RGGB, 8), 2, 9), "from", "3x3"},
	} {
		_, err := c.op.Plan([]pipeline.Feed{c.in}, &pipeline.Machine{})
		if blamed, ok := errors.AsType[*pipeline.KeyError](err); !ok || blamed.Key != c.key || !strings.Contains(err.Error(), c.text) {
			t.Errorf("%T%+v: got %v, want %q for the key %s", c.op, c.op, err, c.text, c.key)
		}
	}
}
