package capture

import (
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/pipeline"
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

// BayerFormat returns the camera format for one of [frame.Bayer]'s, or AutoFormat for any other.
func BayerFormat(p frame.Pixel) CameraFormat {
	return CameraFormat(max(slices.IndexFunc(cameraFormats, func(f cameraFormat) bool { return f.pixel == p && p.IsBayer() }), 0))
}

type cameraFormat struct {
	pixel   frame.Pixel // of the frames, once they are decoded
	fourCCs []string
}

var cameraFormats = append([]cameraFormat{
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
}, bayerFormats()...)

// bayerFormats has V4L2's unpacked ones. The shallower come first, being less to move.
func bayerFormats() (all []cameraFormat) {
	for i, fourCCs := range [][4]string{
		{"RGGB", "BA81", "GRBG", "GBRG"},
		{"RG10", "BG10", "BA10", "GB10"},
		{"RG12", "BG12", "BA12", "GB12"},
		{"RG14", "BG14", "GR14", "GB14"},
		{"RG16", "BYR2", "GR16", "GB16"},
	} {
		for j, pattern := range []frame.BayerPattern{frame.RGGB, frame.BGGR, frame.GRBG, frame.GBRG} {
			all = append(all, cameraFormat{frame.Bayer(pattern, 8+2*i), []string{fourCCs[j]}})
		}
	}
	return all
}

// Choices lists the names that a file may use, indexed by value.
func (CameraFormat) Choices() []string {
	names := []string{"auto", "yuy2", "uyvy", "nv12", "nv21", "i420", "i422", "rgb", "bgr", "bgrx", "mjpeg", "gray8", "gray16"}
	for _, f := range cameraFormats[len(names):] {
		names = append(names, f.pixel.String())
	}
	return names
}

func (f CameraFormat) String() string { return enum.Name(f) }

// formatOf names a V4L2 format, and reports whether a camera stage can take it.
func formatOf(fourCC string) (CameraFormat, bool) {
	i := slices.IndexFunc(cameraFormats, func(f cameraFormat) bool { return slices.Contains(f.fourCCs, fourCC) })
	return CameraFormat(max(i, 0)), i >= 0 && checkDepth(cameraFormats[i].pixel) == nil
}

// checkDepth refuses the Bayer formats that this machine's GStreamer lacks.
func checkDepth(p frame.Pixel) error {
	if pattern, bits := p.Bayer(); bits > 8 && !gst.HasDeepBayer() {
		return pipeline.KeyErrorf("format", "%s needs GStreamer 1.24 or later; install that, or use %s", p, frame.Bayer(pattern, 8))
	}
	return nil
}
