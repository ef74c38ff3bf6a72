package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/eglpipe/eglpipe/stages/capture"
)

func listCameras(cameras []capture.CameraInfo, item func(label, text string)) {
	if len(cameras) == 0 {
		item("Camera", "none")
	}
	for _, c := range cameras {
		if c.Problem != "" {
			item("Camera", c.Device+": "+c.Problem)
			continue
		}
		item("Camera", fmt.Sprintf("%s: %s (%s)", c.Device, c.Name, c.Driver))
		for _, m := range c.Modes {
			switch {
			case m.SensorMode != nil:
				item("", fmt.Sprintf("%s (sensor_mode %d)", m, *m.SensorMode))
			case m.Usable:
				item("", m.String())
			default:
				item("", m.String()+" (not supported)")
			}
		}
		for _, key := range slices.Sorted(maps.Keys(c.Keys)) {
			item("", key+": "+c.Keys[key])
		}
		for _, control := range c.Controls {
			item("", "controls."+control.String())
		}
	}
}
