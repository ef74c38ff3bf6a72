// Package sourcekeys holds the keys that every source takes, apart from GStreamer. The types are public
// through their aliases in stages/capture, so what only sources need is a function and not a method.
// It keeps no state.
package sourcekeys

import (
	"cmp"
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

func (c Common) keys() Common { return c }

// Of returns those of a stage that embeds them.
func Of(s pipeline.Stage) Common {
	if source, ok := s.(interface{ keys() Common }); ok {
		return source.keys()
	}
	return Common{}
}

// ViewFunc is the type of [pipeline.SourceInfo.View].
type ViewFunc = func(frame.Format) (frame.View, []string, error)

// Color returns a YUV format's colour with the settings in place of its tags.
func Color(c Common, tagged frame.Color) frame.Color {
	if tagged == (frame.Color{}) {
		return tagged
	}
	return frame.Color{Matrix: cmp.Or(c.ColorMatrix, tagged.Matrix), Range: cmp.Or(c.ColorRange, tagged.Range)}
}

// Validate reads the calibration.
func (c Common) Validate() error {
	_, err := View(c)
	return err
}

// View reads the calibration.
func View(c Common) (ViewFunc, error) {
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
		view := frame.View{SourceSize: f.Size, Mount: Resolve(c.Mount)}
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
