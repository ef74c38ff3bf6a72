// Package codecs knows which GStreamer plugin reads what, and which Debian package has it. Any
// goroutine may call it.
package codecs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/internal/gst"
)

// Report says what the installed GStreamer can read.
type Report struct {
	GStreamer string  `json:"gstreamer"`         // its version
	Problem   string  `json:"problem,omitempty"` // why it does not start
	Codecs    []Codec `json:"codecs"`
}

// Codec is a codec, a container or another ability that a plugin brings.
type Codec struct {
	Name     string   `json:"name"`
	Present  bool     `json:"present"`
	Elements []string `json:"elements,omitempty"` // those installed that do the job
	Package  string   `json:"package,omitempty"`  // the Debian package to install, if it is missing
}

const (
	basePlugins  = "gstreamer1.0-plugins-base"
	goodPlugins  = "gstreamer1.0-plugins-good"
	badPlugins   = "gstreamer1.0-plugins-bad"
	libavPlugins = "gstreamer1.0-libav"
)

var abilities = []struct {
	name, media, pkg string
	elements         []string
}{
	{"H.264", "video/x-h264", libavPlugins, []string{"nvv4l2decoder", "nvh264dec", "vah264dec", "v4l2h264dec", "avdec_h264", "openh264dec"}},
	{"H.265", "video/x-h265", libavPlugins, []string{"nvv4l2decoder", "nvh265dec", "vah265dec", "v4l2h265dec", "avdec_h265", "libde265dec"}},
	{"H.264 and H.265 parsers", "", badPlugins, []string{"h264parse", "h265parse"}},
	{"VP8", "video/x-vp8", goodPlugins, []string{"nvvp8dec", "vp8dec", "avdec_vp8"}},
	{"VP9", "video/x-vp9", goodPlugins, []string{"nvvp9dec", "vp9dec", "avdec_vp9"}},
	{"AV1", "video/x-av1", badPlugins, []string{"nvav1dec", "dav1ddec", "av1dec"}},
	{"JPEG", "image/jpeg", goodPlugins, []string{"jpegdec"}},
	{"PNG", "image/png", goodPlugins, []string{"pngdec"}},
	{"PNG parser", "", badPlugins, []string{"pngparse"}},
	{"PNG with 16-bit colour", "", goodPlugins, []string{"gdkpixbufdec"}},
	{"MP4", "video/quicktime", goodPlugins, []string{"qtdemux"}},
	{"Matroska", "video/x-matroska", goodPlugins, []string{"matroskademux"}},
	{"MPEG-TS", "video/mpegts", badPlugins, []string{"tsdemux"}},
	{"numbered images", "", goodPlugins, []string{"multifilesrc"}},
	{"V4L2 cameras", "", goodPlugins, []string{"v4l2src"}},
	{"rotation", "", goodPlugins, []string{"videoflip"}},
	{"the basic elements", "", basePlugins, []string{"appsink", "appsrc", "decodebin", "videoconvert", "videotestsrc"}},
}

// Installed reports which decoders are installed, and how to get those that are not.
func Installed() Report {
	report := Report{GStreamer: gst.Version()}
	if err := gst.Init(); err != nil {
		report.Problem = err.Error()
	}
	for _, a := range abilities {
		codec := Codec{Name: a.name, Package: a.pkg}
		for _, element := range a.elements {
			if gst.Has(element) {
				codec.Present, codec.Package = true, ""
				codec.Elements = append(codec.Elements, element)
			}
		}
		report.Codecs = append(report.Codecs, codec)
	}
	return report
}

// Advise adds the package to install to an error about a missing plugin.
func Advise(err error) error {
	missing, ok := errors.AsType[*gst.MissingError](err)
	if !ok {
		return err
	}
	for _, a := range abilities {
		if a.media == missing.Name || slices.Contains(a.elements, missing.Name) {
			return fmt.Errorf("%w; install %s", err, a.pkg)
		}
	}
	if strings.HasPrefix(missing.Name, "video/") || strings.HasPrefix(missing.Name, "image/") {
		return fmt.Errorf("%w; %s or %s may have one", err, libavPlugins, badPlugins)
	}
	return fmt.Errorf("%w; give a video or an image", err)
}
