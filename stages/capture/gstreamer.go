package capture

import "github.com/eglpipe/eglpipe/pipeline"

// GStreamer takes frames from any GStreamer source.
type GStreamer struct {
	Launch string `key:"launch" required:"true" doc:"A source in gst-launch syntax, without a sink. Encoded video is decoded."`
	Common
}

// Spec describes the stage.
func (GStreamer) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "gstreamer", Doc: "Takes frames from a GStreamer fragment, for everything that the other sources do not cover."}
}
