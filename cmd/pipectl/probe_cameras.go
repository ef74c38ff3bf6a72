package main

import (
	"fmt"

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
			if m.Usable {
				item("", m.String())
			} else {
				item("", m.String()+" (not supported)")
			}
		}
	}
}
