// Package ros turns frames and camera models into the ROS 2 messages of sensor_msgs, in CDR, and
// back. It needs no ROS. Its functions keep no state, and a value of its types belongs to one goroutine.
package ros

import (
	"fmt"
	"image"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
)

// The types of message, as a bag's schemas name them.
const (
	ImageType           = "sensor_msgs/msg/Image"
	CompressedImageType = "sensor_msgs/msg/CompressedImage"
	CameraInfoType      = "sensor_msgs/msg/CameraInfo"
	StringType          = "std_msgs/msg/String"
)

// Opaque is the encoding of a format that ROS has no name for: its planes, one after another.
const Opaque = "8UC1"

type encoding struct {
	name  string
	pixel frame.Pixel // Tensor stands for [frame.Floats]
}

// encodings is searched from the top in both directions, so the rows that hold only one way come last.
var encodings = append(bayerEncodings(), []encoding{
	{"rgb8", frame.RGB},
	{"bgr8", frame.BGR},
	{"rgba8", frame.RGBA},
	{"bgra8", frame.BGRA},
	{"mono8", frame.Gray8},
	{"mono16", frame.Gray16},
	{"32FC1", frame.Tensor},
	{"yuv422", frame.UYVY},
	{"yuv422_yuy2", frame.YUY2},
	{"nv12", frame.NV12},
	{"nv21", frame.NV21},

	{"rgba8", frame.RGBX},
	{"bgra8", frame.BGRX},
	{"nv12", frame.I420}, // with its chroma interleaved, as viewers know no I420

	{"uyvy", frame.UYVY},
	{"yuyv", frame.YUY2},
	{"8UC1", frame.Gray8},
	{"8UC3", frame.BGR}, // OpenCV's order
	{"8UC4", frame.BGRA},
	{"16UC1", frame.Gray16},
}...)

func bayerEncodings() (list []encoding) {
	for pattern := frame.RGGB; pattern <= frame.GBRG; pattern++ {
		for _, bits := range []int{8, 16} {
			list = append(list, encoding{fmt.Sprint("bayer_", pattern.String(), bits), frame.Bayer(pattern, bits)})
		}
	}
	return list
}

// Encoding is that of the Image which holds a frame of the format, or else [Opaque].
func Encoding(f frame.Format) string {
	if f.Pixel == frame.Tensor && !f.IsFloats() {
		return Opaque
	}
	for _, e := range encodings {
		if e.pixel == f.Pixel {
			return e.name
		}
	}
	return Opaque
}

// Format is the one whose samples lie as those of an Image with that encoding, in any case. An Image
// does not say what its YUV means; ROS's own conversions take it for BT.601 of limited range.
func Format(name string, size image.Point) (frame.Format, bool) {
	for _, e := range encodings {
		switch {
		case !strings.EqualFold(e.name, name):
		case e.pixel == frame.Tensor:
			return frame.Floats(size), true
		case e.pixel.IsYUV():
			return frame.Format{Pixel: e.pixel, Size: size, Color: frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}}, true
		default:
			return frame.Format{Pixel: e.pixel, Size: size}, true
		}
	}
	return frame.Format{}, false
}
