package capture

import (
	"reflect"

	"github.com/eglpipe/eglpipe/internal/control"
	"github.com/eglpipe/eglpipe/pipeline"
)

// cameraReader is a camera that takes other controls while it streams.
type cameraReader struct {
	*reader
	settings Camera // those that it was opened with
}

// v4l2Controls is where a device's controls are set.
type v4l2Controls struct {
	path string
	all  []control.Control
}

// Retune sets the controls of a V4L2 device. One whose key has been removed stays as it is, as it
// would if the camera were opened again.
func (r cameraReader) Retune(s pipeline.Stage) (bool, error) {
	next, ok := s.(Camera)
	if !ok || r.controls == nil {
		return false, nil
	}
	rest := next
	rest.Tuning, rest.SensorMode = r.settings.Tuning, next.SensorMode // which picks the frames' format
	if !reflect.DeepEqual(rest, r.settings) {
		return false, nil
	}
	tuned := next.forV4L2(r.controls.path, r.controls.all)
	if err := tuned.apply(); err != nil {
		return false, err
	}
	for _, note := range tuned.notes {
		r.log.Info(note)
	}
	return true, nil
}
