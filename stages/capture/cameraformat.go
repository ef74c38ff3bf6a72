package capture

import (
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/enum"
)

// CameraFormat is what a camera sends.
type CameraFormat uint8

// The camera formats. Among equal modes, the earliest is chosen.
const (
	AutoFormat CameraFormat = iota
	YUY2
	UYVY
	NV12
	NV21
	I420
	I422
	RGB
	BGR
	BGRX
	MJPEG
	Gray8
	Gray16
)

type cameraFormat struct {
	pixel   frame.Pixel // of the frames, once they are decoded
	fourCCs []string
}

var cameraFormats = [...]cameraFormat{
	YUY2:   {frame.YUY2, []string{"YUYV"}},
	UYVY:   {frame.UYVY, []string{"UYVY"}},
	NV12:   {frame.NV12, []string{"NV12", "NM12"}},
	NV21:   {frame.NV21, []string{"NV21", "NM21"}},
	I420:   {frame.I420, []string{"YU12", "YM12"}},
	I422:   {frame.I422, []string{"422P"}},
	RGB:    {frame.RGB, []string{"RGB3"}},
	BGR:    {frame.BGR, []string{"BGR3"}},
	BGRX:   {frame.BGRX, []string{"XR24", "BGR4"}},
	MJPEG:  {frame.I420, []string{"MJPG", "JPEG"}},
	Gray8:  {frame.Gray8, []string{"GREY"}},
	Gray16: {frame.Gray16, []string{"Y16 "}},
}

// Choices lists the names that a file may use, indexed by value.
func (CameraFormat) Choices() []string {
	return []string{"auto", "yuy2", "uyvy", "nv12", "nv21", "i420", "i422", "rgb", "bgr", "bgrx", "mjpeg", "gray8", "gray16"}
}

func (f CameraFormat) String() string { return enum.Name(f) }

// formatOf names a V4L2 format, and reports whether a camera stage can take it.
func formatOf(fourCC string) (CameraFormat, bool) {
	i := slices.IndexFunc(cameraFormats[:], func(f cameraFormat) bool { return slices.Contains(f.fourCCs, fourCC) })
	return CameraFormat(max(i, 0)), i >= 0
}
