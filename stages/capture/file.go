package capture

import "github.com/eglpipe/eglpipe/pipeline"

// File plays a video, an image, or numbered images.
type File struct {
	Path     string  `key:"path" required:"true" path:"true" doc:"A video, an image, or numbered images such as in/%05d.png, from the lowest number present."`
	Loop     bool    `key:"loop" doc:"Start again at the end."`
	Realtime bool    `key:"realtime" doc:"Pace the frames by their times, and treat the source as live."`
	FPS      float64 `key:"fps" min:"0.01" max:"10000" default:"the file's own, or 30" doc:"Times the frames at this rate, in place of the file's own times."`
	Common
}

// Spec describes the stage.
func (File) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "file", Doc: "Plays a video, an image or numbered images, upright and with no frame lost."}
}
