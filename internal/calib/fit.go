package calib

import (
	"fmt"
	"image"
	"math"

	"github.com/eglpipe/eglpipe/frame"
)

// Fit returns the calibration for frames of the given size, with a note if it had to be
// scaled. It refuses another aspect ratio, which means an unknown crop of the sensor.
func Fit(c *frame.Camera, size image.Point) (fitted *frame.Camera, note string, err error) {
	if c.Size == size {
		return c, "", nil
	}
	sx, sy := float64(size.X)/float64(c.Size.X), float64(size.Y)/float64(c.Size.Y)
	// A side may have been rounded by up to a pixel, as in 854x480.
	if math.Abs(sx/sy-1) >= 1/float64(min(size.X, size.Y, c.Size.X, c.Size.Y)) {
		return nil, "", fmt.Errorf("the calibration is for %dx%d, but the frames are %dx%d, which is another shape; capture at the calibration's aspect ratio, or calibrate at this size",
			c.Size.X, c.Size.Y, size.X, size.Y)
	}
	scale := frame.Matrix{{sx, 0, (sx - 1) / 2}, {0, sy, (sy - 1) / 2}, {0, 0, 1}}
	note = fmt.Sprintf("calibration scaled from %dx%d to %dx%d", c.Size.X, c.Size.Y, size.X, size.Y)
	return c.Moved(scale, size), note, nil
}
