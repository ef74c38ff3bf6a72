package gst

// #include "pipeline.h"
import "C"

import (
	"cmp"
	"fmt"
	"image"
	"maps"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
)

// Format describes a picture.
type Format struct {
	// Format has no Pixel if a frame cannot hold the picture as it is. Its Color is set for
	// all YUV.
	frame.Format
	Name        string // GStreamer's, such as RGB8P
	Orientation Orientation
	FPS         float64 // 0 if unknown
	Aspect      float64 // a pixel's width over its height
	HDR         bool
	Scarce      bool // the buffers come from a fixed pool
}

var names = [...]string{
	frame.RGB: "RGB", frame.BGR: "BGR", frame.RGBA: "RGBA", frame.BGRA: "BGRA",
	frame.RGBX: "RGBx", frame.BGRX: "BGRx", frame.Gray8: "GRAY8", frame.Gray16: "GRAY16_LE",
	frame.NV12: "NV12", frame.NV21: "NV21", frame.I420: "I420", frame.I422: "Y42B", frame.I444: "Y444",
	frame.YUY2: "YUY2", frame.UYVY: "UYVY", frame.P010: "P010_10LE", frame.I420P10: "I420_10LE",
}

// Name is GStreamer's name for a pixel format, or empty if it has none.
func Name(p frame.Pixel) string {
	if pattern, bits := p.Bayer(); bits == 8 {
		return pattern.String()
	} else if bits > 8 {
		return fmt.Sprintf("%s%dle", pattern, bits)
	}
	if int(p) >= len(names) {
		return ""
	}
	return names[p]
}

var bayerFormats = func() map[string]frame.Pixel {
	byName := map[string]frame.Pixel{}
	for i := range frame.RGB.Choices() {
		if p := frame.Pixel(i); p.IsBayer() {
			byName[Name(p)] = p
		}
	}
	return byName
}()

func bayerCaps() string {
	return "video/x-bayer,format={" + strings.Join(slices.Sorted(maps.Keys(bayerFormats)), ",") + "}"
}

// HasDeepBayer reports whether GStreamer's own elements know Bayer of more than 8 bits.
func HasDeepBayer() bool {
	var major, minor, micro, nano C.guint
	C.gst_version(&major, &minor, &micro, &nano)
	return major > 1 || minor >= 24
}

func nativeCaps() string {
	known := slices.DeleteFunc(slices.Clone(names[:]), func(name string) bool { return name == "" })
	return "video/x-raw,format={" + strings.Join(known, ",") + "}"
}

// The values of GstVideoTransferFunction for PQ and HLG, which 1.18 brought.
const transferPQ, transferHLG = 14, 15

// Format describes the picture that was pulled last.
func (p *Pipeline) Format(last *Picture) Format {
	c := C.eg_describe(p.c, &last.c)
	f := Format{
		Name:        C.GoString(c.format),
		Orientation: Orientation(p.c.taken_orientation),
		FPS:         float64(c.fps_n) / float64(max(c.fps_d, 1)),
		Aspect:      float64(c.par_n) / float64(max(c.par_d, 1)),
		HDR:         c.transfer == transferPQ || c.transfer == transferHLG,
		Scarce:      c.scarce != 0,
	}
	f.Size = image.Pt(int(c.width), int(c.height))
	f.Pixel = cmp.Or(bayerFormats[f.Name], frame.Pixel(max(slices.Index(names[:], f.Name), 0)))
	if c.yuv == 0 {
		return f
	}
	f.Color = Untagged(f.Size)
	if c._range == C.GST_VIDEO_COLOR_RANGE_0_255 {
		f.Color.Range = frame.FullRange
	}
	switch c.matrix {
	case C.GST_VIDEO_COLOR_MATRIX_BT601, C.GST_VIDEO_COLOR_MATRIX_FCC: // weights within 0.005
		f.Color.Matrix = frame.BT601
	case C.GST_VIDEO_COLOR_MATRIX_BT709, C.GST_VIDEO_COLOR_MATRIX_SMPTE240M: // within 0.015
		f.Color.Matrix = frame.BT709
	case C.GST_VIDEO_COLOR_MATRIX_BT2020:
		f.Color.Matrix = frame.BT2020
	}
	return f
}

// Untagged is what GStreamer takes YUV of this size to be when nothing says.
func Untagged(size image.Point) frame.Color {
	if size.Y > 576 {
		return frame.Color{Matrix: frame.BT709, Range: frame.LimitedRange}
	}
	return frame.Color{Matrix: frame.BT601, Range: frame.LimitedRange}
}

// RawCaps describes raw video whose format has this name. A zero color is left open.
func RawCaps(name string, size image.Point, color frame.Color) string {
	media := "video/x-raw"
	if bayerFormats[name] != 0 {
		media = "video/x-bayer"
	}
	return fmt.Sprintf("%s,format=%s,width=%d,height=%d%s", media, name, size.X, size.Y, colorimetry(color))
}

// colorimetry is a field to append to caps.
func colorimetry(color frame.Color) string {
	if color == (frame.Color{}) {
		return ""
	}
	span := [...]int{frame.LimitedRange: C.GST_VIDEO_COLOR_RANGE_16_235, frame.FullRange: C.GST_VIDEO_COLOR_RANGE_0_255}
	matrix := [...]int{
		frame.BT601:  C.GST_VIDEO_COLOR_MATRIX_BT601,
		frame.BT709:  C.GST_VIDEO_COLOR_MATRIX_BT709,
		frame.BT2020: C.GST_VIDEO_COLOR_MATRIX_BT2020,
	}
	return fmt.Sprintf(",colorimetry=(string)%d:%d:0:0", span[color.Range], matrix[color.Matrix])
}
