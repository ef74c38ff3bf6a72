package capture

import (
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/calib"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Common holds the keys of every source.
type Common struct {
	Calibration       string            `key:"calibration" path:"true" doc:"A ROS, OpenCV or Kalibr calibration of this camera."`
	CalibrationCamera string            `key:"calibration_camera" doc:"Which camera of a Kalibr chain, such as cam0."`
	TimeOffset        time.Duration     `key:"time_offset" min:"-24h" max:"24h" doc:"Added to every capture time."`
	Mount             Mount             `key:"mount" doc:"How the camera sits on the vehicle."`
	ColorMatrix       frame.ColorMatrix `key:"color_matrix" doc:"The YUV matrix, where the stream's tag is wrong."`
	ColorRange        frame.ColorRange  `key:"color_range" doc:"The YUV range, where the stream's tag is wrong."`
}

// viewFunc is the type of [pipeline.SourceInfo.View].
type viewFunc = func(frame.Format) (frame.View, []string, error)

// Validate reads the calibration.
func (c Common) Validate() error {
	_, err := c.view()
	return err
}

func (c Common) view() (viewFunc, error) {
	var camera *frame.Camera
	if c.Calibration != "" {
		var err error
		if camera, err = calib.Load(c.Calibration, c.CalibrationCamera); err != nil {
			return nil, &pipeline.KeyError{Key: "calibration", Err: err}
		}
	} else if c.CalibrationCamera != "" {
		return nil, pipeline.KeyErrorf("calibration_camera", "calibration_camera needs calibration, the file that holds it")
	}
	return func(f frame.Format) (frame.View, []string, error) {
		view := frame.View{SourceSize: f.Size, Mount: c.Mount.resolve()}
		if camera == nil {
			return view, nil, nil
		}
		fitted, note, err := calib.Fit(camera, f.Size)
		if err != nil {
			return view, nil, pipeline.KeyErrorf("calibration", "%s: %w", c.Calibration, err)
		}
		view.Camera = fitted
		if note == "" {
			return view, nil, nil
		}
		return view, []string{note}, nil
	}, nil
}
