// Package bench times the kernels that ship, for pipectl bench and for the comparisons
// with other libraries. Each value belongs to one goroutine.
package bench

import (
	"errors"
	"fmt"
	"image"
	"os"
	"path/filepath"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// The sizes of the jobs' inputs.
var (
	HD  = image.Pt(1920, 1080)
	UHD = image.Pt(3840, 2160)
)

// Job is stages that fuse into one launch, and the format of their input.
type Job struct {
	From   frame.Format
	Stages []pipeline.Operator
}

// NV12 is the format of the jobs' video. It is BT.601 at limited range, the one matrix
// that every peer has.
func NV12(size image.Point) frame.Format {
	return frame.Format{Pixel: frame.NV12, Size: size, Color: frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}}
}

// Lens is a wide plumb-bob lens for frames of a size, with all five coefficients in use.
func Lens(size image.Point) (focal, cx, cy float64, d [5]float64) {
	return 0.6 * float64(size.X), 0.495 * float64(size.X), 0.505 * float64(size.Y), [5]float64{-0.28, 0.07, 0.0002, -0.0001, -0.004}
}

// Undistort writes [Lens] into a folder as a ROS calibration, and returns a stage that loads it.
func Undistort(dir string, size image.Point) (cuda.Undistort, error) {
	f, cx, cy, d := Lens(size)
	path := filepath.Join(dir, fmt.Sprintf("lens-%dx%d.yaml", size.X, size.Y))
	text := fmt.Sprintf(`image_width: %d
image_height: %d
camera_matrix: {rows: 3, cols: 3, data: [%f, 0, %f, 0, %f, %f, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [%f, %f, %f, %f, %f]}
`, size.X, size.Y, f, cx, f, cy, d[0], d[1], d[2], d[3], d[4])
	return cuda.Undistort{Calibration: path}, os.WriteFile(path, []byte(text), 0o600)
}

// Reference is the reference job: NV12 to RGB, undistort, bilinear resize, and planar
// float32 from 0 to 1. Its calibration is written into dir.
func Reference(dir string, from, to image.Point) (Job, error) {
	undistort, err := Undistort(dir, from)
	return Job{NV12(from), []pipeline.Operator{cuda.Convert{Format: frame.RGB}, undistort, cuda.Resize{Size: to}, cuda.Tensor{Size: to}}}, err
}

// fuse returns the job's one piece of work, and the format of its output.
func (j Job) fuse() (work pipeline.Work, to frame.Format, err error) {
	feed := pipeline.Feed{Format: j.From, View: &frame.View{SourceSize: j.From.Size}}
	for _, stage := range j.Stages {
		c, err := stage.Plan([]pipeline.Feed{feed}, &pipeline.Machine{})
		if err != nil {
			return nil, to, err
		}
		if len(c.Inputs) > 0 && c.Inputs[0].Convert != nil {
			return nil, to, fmt.Errorf("%s takes %s only through a conversion", stage.Spec().Type, feed.Format.Pixel)
		}
		if feed.Format = c.Format; c.View != nil {
			feed.View = c.View
		}
		ok := work == nil
		if fuser, can := work.(interface {
			Fuse(pipeline.Work) (pipeline.Work, bool)
		}); can {
			c.Work, ok = fuser.Fuse(c.Work)
		}
		if work = c.Work; !ok {
			return nil, to, errors.New("the job's stages do not fuse")
		}
	}
	return work, feed.Format, nil
}
