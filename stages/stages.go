// Package stages lists every built-in stage, for [pipeline.Load]. It keeps no state.
//
// Importing it links GStreamer, GL and X11. A program that needs fewer lists the stages
// of the packages below this one itself.
package stages

import (
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/display"
	"github.com/eglpipe/eglpipe/stages/link"
	"github.com/eglpipe/eglpipe/stages/mavlink"
	"github.com/eglpipe/eglpipe/stages/nats"
	"github.com/eglpipe/eglpipe/stages/output"
	"github.com/eglpipe/eglpipe/stages/video"
	"github.com/eglpipe/eglpipe/stages/vision"
)

// All returns a new list of the built-in stages, to which a program may add its own.
func All() []pipeline.Stage {
	return []pipeline.Stage{
		capture.Camera{},
		capture.RTSP{},
		capture.File{},
		capture.Test{},
		capture.GStreamer{},
		capture.EGLStream{},
		link.Subscribe{},
		blackbox.Replay{},
		nats.In{},
		cuda.Convert{},
		cuda.Debayer{},
		cuda.Crop{},
		cuda.Rotate{},
		cuda.Resize{},
		cuda.Warp{},
		cuda.Undistort{},
		cuda.Tensor{},
		cuda.Blur{},
		cuda.Sobel{},
		cuda.Morphology{},
		cuda.Threshold{},
		cuda.Equalize{},
		cuda.Colormap{},
		cuda.Motion{},
		cuda.Flow{},
		cuda.Stereo{},
		cuda.Depth{},
		cuda.Obstacles{},
		cuda.Mosaic{},
		cuda.Overlay{},
		cuda.Kernel{},
		vision.AprilTag{},
		vision.Infer{},
		vision.Track{},
		nats.Join{},
		display.Shader{},
		display.Display{},
		output.Images{},
		video.Record{},
		video.Stream{},
		blackbox.Blackbox{},
		output.Results{},
		link.Publish{},
		nats.Out{},
		mavlink.MAVLink{},
		output.Discard{},
	}
}
