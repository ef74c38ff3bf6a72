package cuda

import (
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/calib"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sampler"
)

// Undistort removes a lens's distortion, and rectifies where the calibration says how.
type Undistort struct {
	Calibration       string `key:"calibration" path:"true" default:"the source's" doc:"A calibration from ROS, OpenCV or Kalibr."`
	CalibrationCamera string `key:"calibration_camera" default:"cam0" doc:"Which camera of a Kalibr chain."`
}

// Spec implements [pipeline.Stage].
func (Undistort) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type:   "undistort",
		Doc:    "Removes lens distortion, using the calibration's R and P where it has them. The size stays, and pixels from outside the frame are black.",
		Device: device.Open,
	}
}

// Validate reads the calibration.
func (u Undistort) Validate() error {
	_, err := u.load()
	return err
}

// Plan implements [pipeline.Operator].
func (u Undistort) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	from := in[0].Format
	to, notes := keepFormat(from, from.Size)
	raw, note, err := u.camera(in[0])
	if err != nil {
		return pipeline.Contract{}, err
	}
	if note != "" {
		notes = append(notes, note)
	}
	if k := raw.K[2]; k[0] != 0 || k[1] != 0 {
		return pipeline.Contract{}, pipeline.KeyErrorf("from", "the input has been through a perspective warp, which no lens model describes; put undistort before the warp")
	}
	ideal := raw.Rectified
	if ideal == nil {
		ideal = &frame.Camera{Size: raw.Size, K: raw.K, R: raw.R}
	}
	toRay, ok := ideal.K.Mul(ideal.R).Inverse()
	if !ok {
		return pipeline.Contract{}, pipeline.KeyErrorf("calibration", "the camera's K or R is singular; give it focal lengths and a rotation")
	}
	back := frame.Step{Matrix: raw.R.Mul(toRay), Lens: raw}
	return contract(sampler.Job{From: from, To: to, Map: sampler.Warp(back, raw.Size, to.Size)}, in[0].View.After(back, ideal), notes...)
}

// load returns nil if the stage has no calibration of its own.
func (u Undistort) load() (*frame.Camera, error) {
	if u.Calibration == "" {
		if u.CalibrationCamera != "" {
			return nil, pipeline.KeyErrorf("calibration_camera", "calibration_camera needs calibration beside it; add that, or move both to the source")
		}
		return nil, nil
	}
	c, err := calib.Load(u.Calibration, u.CalibrationCamera)
	if err != nil {
		return nil, &pipeline.KeyError{Key: "calibration", Err: err}
	}
	return c, nil
}

// camera returns the model of the input's frames, with a note for the plan.
func (u Undistort) camera(in pipeline.Feed) (*frame.Camera, string, error) {
	c, err := u.load()
	switch {
	case err != nil:
		return nil, "", err
	case c == nil && in.View.Camera == nil:
		return nil, "", pipeline.KeyErrorf("calibration", "there is no calibration; set calibration here or on the source %s", in.Source)
	case c == nil:
		return in.View.Camera, "", nil
	}
	if moved, ok := followSteps(c, in); ok {
		return moved, "calibration carried from the source through the stages before", nil
	}
	fitted, note, err := calib.Fit(c, in.Format.Size)
	if err != nil {
		return nil, "", pipeline.KeyErrorf("calibration", "%s: %w", u.Calibration, err)
	}
	return fitted, note, nil
}

// followSteps carries a calibration of the source through the stages that made the input. One
// of exactly the input's size is taken to describe the input itself, unless the source has that size too.
func followSteps(c *frame.Camera, in pipeline.Feed) (*frame.Camera, bool) {
	steps := in.View.Steps
	ofInput := c.Size == in.Format.Size && c.Size != in.View.SourceSize
	if len(steps) == 0 || ofInput || slices.ContainsFunc(steps, func(s frame.Step) bool { return s.Lens != nil }) {
		return nil, false
	}
	atSource, _, err := calib.Fit(c, in.View.SourceSize)
	if err != nil {
		return nil, false
	}
	back := frame.Identity()
	for _, s := range steps {
		back = s.Matrix.Mul(back)
	}
	forward, ok := back.Inverse()
	return atSource.Moved(forward, in.Format.Size), ok
}
