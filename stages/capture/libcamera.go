package capture

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/control"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/pipeline"
)

// libcameraLends leaves the camera one of the four buffers that most of its drivers allocate.
const libcameraLends = 3

const libcameraElement = "libcamerasrc"

// needsLibcamera reports whether a node is one part of an ISP that only libcamera sets up:
// Raspberry Pi's, Rockchip's or Intel's.
func (n node) needsLibcamera() bool {
	return slices.Contains([]string{"unicam", "rp1-cfe", "rkisp1", "ipu3-cio2", "isys"}, n.Driver)
}

// libcameraName reads a device such as libcamera or libcamera:NAME.
func libcameraName(device string) (string, bool) {
	kind, name, _ := strings.Cut(device, ":")
	return name, strings.EqualFold(kind, "libcamera")
}

func libcameraControls() []control.Control {
	return slices.DeleteFunc(gst.Properties(libcameraElement), func(c control.Control) bool { return c.Name == "camera-name" })
}

func (c Camera) libcameraRecipe(camera string, holds int) (recipe, error) {
	if !gst.Has(libcameraElement) {
		return recipe{}, absentError{fmt.Errorf("this camera needs %s; install gstreamer1.0-libcamera", libcameraElement)}
	}
	tuned, asked := &adjustment{camera: "libcamera"}, c.asked()
	for _, k := range knobs {
		if value, ok := asked[k.key]; ok && value != Auto {
			tuned.refuse(k.key, "%s is not passed on; use one that pipectl probe lists under controls", k.key)
		}
	}
	if c.Format == MJPEG {
		tuned.refuse("format", "an ISP sends raw frames; remove format, or give a USB camera's /dev/video path")
	}
	if tuned.addNamed(libcameraControls(), c.Controls); tuned.problems != nil {
		return recipe{}, oneOf(tuned.problems)
	}
	source := gst.Element{Factory: libcameraElement, Properties: tuned.properties()}
	if camera != "" {
		source.Properties["camera-name"] = camera
	}
	caps := gst.RawCaps(gst.Name(cameraFormats[cmp.Or(c.Format, NV12)].pixel), cmp.Or(c.Size, defaultSize), frame.Color{})
	if c.FPS > 0 {
		caps += fmt.Sprintf(",framerate=%d/1000", int(math.Round(c.FPS*1000)))
	}
	from := recipe{Common: c.Common, name: "libcamera", foreign: true, gaps: true, ended: cameraEnded}
	from.config.Holds = holds
	from.config.Chain = []gst.Element{source, gst.Filter(caps)}
	from.info = pipeline.SourceInfo{Clock: driverClock, Scarce: true, Lends: libcameraLends, Notes: []string{"captured by " + libcameraElement}}
	return from, nil
}
