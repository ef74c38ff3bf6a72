package capture

import (
	"image"

	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Camera captures from a V4L2 device.
type Camera struct {
	Device   string       `key:"device" default:"auto" doc:"A V4L2 path such as /dev/video0, or auto for the first camera that has the mode."`
	Size     image.Point  `key:"size" default:"the nearest to 1280x720" doc:"The frame size, which the device must have."`
	FPS      float64      `key:"fps" min:"0.01" max:"10000" default:"30, or the nearest" doc:"The frame rate, which the device must reach."`
	Format   CameraFormat `key:"format" doc:"What the device sends. With auto, raw frames are preferred to MJPEG."`
	Fallback Fallback     `key:"fallback" doc:"What stands in when there is no camera."`
	Common
}

// Spec describes the stage.
func (Camera) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "camera", Doc: "Captures from a V4L2 camera, in a raw or MJPEG mode that it has."}
}

// Fallback is what a [Camera] gives when there is no device.
type Fallback uint8

// The fallbacks.
const (
	NoFallback   Fallback = iota // an error
	TestFallback                 // the picture of [Test]
)

// Choices lists the names that a file may use, indexed by value.
func (Fallback) Choices() []string { return []string{"none", "test"} }

func (f Fallback) String() string { return enum.Name(f) }
