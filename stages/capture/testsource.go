package capture

import (
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Test makes a test picture.
type Test struct {
	Size    image.Point `key:"size" default:"1280x720" doc:"The frame size."`
	FPS     float64     `key:"fps" min:"0.01" max:"100000" default:"30" doc:"The frame rate."`
	Format  frame.Pixel `key:"format" enum:"rgb,bgr,rgba,bgra,rgbx,bgrx,gray8,gray16,nv12,nv21,i420,i422,i444,yuy2,uyvy,p010,i420p10" default:"nv12" doc:"The pixel format."`
	Pattern Pattern     `key:"pattern" doc:"The picture. One that stands still, such as black, is drawn once and costs nothing a frame."`
	Frames  int         `key:"frames" min:"1" default:"no end" doc:"End after this many frames have been read."`
	Live    *bool       `key:"live" default:"true" doc:"Keep to the frame rate and drop what is not taken, as a camera does. Otherwise run at full speed."`
	Common
}

// Spec describes the stage.
func (Test) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "test", Doc: "Makes a test picture, in place of a camera."}
}
