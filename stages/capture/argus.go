package capture

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/nvmm"
	"github.com/eglpipe/eglpipe/internal/sourcekeys"
	"github.com/eglpipe/eglpipe/internal/v4l2"
	"github.com/eglpipe/eglpipe/pipeline"
)

const (
	argusClock = "the arrival from Argus"
	// The element copies from Argus's stream into a buffer, and from that into its pool.
	argusCopies = 2
	argusNote   = gst.Argus + " copies each picture twice, in hardware"
)

// isSensor reports whether a node is a Jetson's raw sensor, which needs the ISP behind Argus.
func (n node) isSensor() bool {
	return n.Driver == "tegra-video" && !slices.ContainsFunc(n.Modes, func(m v4l2.Mode) bool {
		_, usable := formatOf(m.FourCC)
		return usable
	})
}

// csiNumber reads a device such as csi:0.
func csiNumber(device string) (int, bool) {
	digits, ok := strings.CutPrefix(strings.ToLower(device), "csi:")
	n, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 8)
	return int(n), ok && err == nil
}

// sensorOf describes the CSI sensors, or returns the zero value. Argus may number them in
// another order than V4L2, so nothing is known of one unless all are alike.
func sensorOf(nodes []node) (sensor v4l2.Device, count int) {
	for _, n := range nodes {
		if !n.isSensor() {
			continue
		}
		// The sizes of a format are the sensor's modes, in order. Other formats repeat them.
		first := n.Modes[:min(len(n.Modes), 1)]
		n.Modes = slices.DeleteFunc(slices.Clone(n.Modes), func(m v4l2.Mode) bool { return m.FourCC != first[0].FourCC })
		if count++; count == 1 {
			sensor = n.Device
		} else if !reflect.DeepEqual(n.Modes, sensor.Modes) {
			sensor = v4l2.Device{}
		}
	}
	return sensor, count
}

// topRate is a sensor mode's, rounded as Argus rounds it. It is infinite if unknown.
func topRate(m v4l2.Mode) float64 {
	if len(m.Rates) == 0 {
		return math.Inf(1)
	}
	return math.Round(slices.MaxFunc(m.Rates, func(a, b v4l2.Rate) int { return cmp.Compare(a.FPS(), b.FPS()) }).FPS())
}

// chooseForArgus settles the size and the whole-numbered rate. The ISP scales a mode down
// to any size; but asked for more than the sensor has, Argus silently takes its first mode.
func (c Camera) chooseForArgus(modes []v4l2.Mode) (choice, error) {
	var list strings.Builder
	for i, m := range modes {
		fmt.Fprintf(&list, "\n  sensor_mode %d: %s", i, describeMode(m).sizeAndRates())
	}
	unfit := func(key, wish string) (choice, error) {
		return choice{}, pipeline.KeyErrorf(key, "has no mode %s. It has:%s", wish, &list)
	}
	if c.Format != AutoFormat && c.Format != NV12 {
		return choice{}, pipeline.KeyErrorf("format", "sends only nv12; remove format, and add a convert stage for %s", c.Format)
	}
	size, fps := cmp.Or(c.Size, defaultSize), max(math.Round(cmp.Or(c.FPS, defaultFPS)), 1)
	if len(modes) == 0 {
		return choice{NV12, size, v4l2.Rate{Frames: int(fps), Seconds: 1}}, nil
	}
	if number, ok := c.asked()["sensor_mode"]; ok {
		if int(number) >= len(modes) {
			return unfit("sensor_mode", fmt.Sprint(number))
		}
		modes = modes[int(number):][:1]
		size = cmp.Or(c.Size, modes[0].Size)
	}
	covers := func(m v4l2.Mode) bool { return image.Rectangle{Max: size}.In(image.Rectangle{Max: m.Size}) }
	if c.Size == (image.Point{}) && !slices.ContainsFunc(modes, covers) {
		size = modes[0].Size
	}
	best := 0.0
	for _, m := range modes {
		if covers(m) {
			best = max(best, topRate(m))
		}
	}
	switch {
	case best == 0:
		return unfit("size", c.wish())
	case c.FPS > 0 && fps > best:
		return unfit("fps", c.wish())
	}
	return choice{NV12, size, v4l2.Rate{Frames: int(min(fps, best)), Seconds: 1}}, nil
}

func (c Camera) argusRecipe(number int, nodes []node) (recipe, error) {
	name := fmt.Sprintf("csi:%d", number)
	sensor, count := sensorOf(nodes)
	switch {
	case !gst.Has(gst.Argus):
		return recipe{}, absentError{fmt.Errorf("%s needs %s, which a Jetson has from nvidia-l4t-gstreamer", name, gst.Argus)}
	case count > 0 && number >= count: // with none, a container may have only Argus's socket
		return recipe{}, absentError{fmt.Errorf("there is no %s, and the last is csi:%d", name, count-1)}
	}
	mode, err := c.chooseForArgus(sensor.Modes)
	if err != nil {
		return recipe{}, unfitError{fmt.Errorf("%s %w", name, err)}
	}
	tuned := c.forArgus(name, sensor, mode.rate.FPS())
	if tuned.problems != nil {
		return recipe{}, oneOf(tuned.problems)
	}
	source := gst.Element{Factory: gst.Argus, Properties: tuned.properties()}
	source.Properties["sensor-id"] = strconv.Itoa(number)
	caps := fmt.Sprintf("video/x-raw(memory:NVMM),format=NV12,width=%d,height=%d,framerate=%d/1", mode.size.X, mode.size.Y, mode.rate.Frames)

	from := recipe{Common: c.Common, name: name, foreign: true}
	from.config.Chain = []gst.Element{source, gst.Filter(caps)}
	from.info = pipeline.SourceInfo{
		Clock: argusClock, Scarce: true, Copies: argusCopies, Fallbacks: tuned.fallbacks,
		Notes: []string{fmt.Sprintf("%s sends %s", name, mode), argusNote},
	}
	if fps := mode.rate.FPS(); c.FPS > 0 && math.Abs(fps/c.FPS-1) > rateTolerance {
		from.info.Fallbacks = append(from.info.Fallbacks, fmt.Sprintf("Argus takes whole rates, so %s runs at %g fps in place of %g", name, fps, c.FPS))
	}
	from.ended = func(_ int, cause error) error { // Argus tells of most failures only by ending
		return fmt.Errorf("%w; check that no other program uses the camera, then its cable, then run: sudo systemctl restart nvargus-daemon",
			cmp.Or(cause, errors.New("the camera stopped sending")))
	}
	return from, nil
}

func (c Camera) assumeArgus() (frame.Format, pipeline.SourceInfo, error) {
	mode, err := c.chooseForArgus(nil)
	if err != nil {
		return frame.Format{}, pipeline.SourceInfo{}, fmt.Errorf("a CSI camera %w", err)
	}
	info := pipeline.SourceInfo{Live: true, FPS: mode.rate.FPS(), Clock: argusClock, Scarce: true, Arrays: true, Copies: argusCopies}
	info.Notes = []string{"no camera was asked; it is assumed to be a CSI camera, which sends nv12 in NVMM buffers", argusNote}
	info.View, err = sourcekeys.View(c.Common)
	return frame.Format{Pixel: frame.NV12, Size: mode.size, Color: sourcekeys.Color(c.Common, nvmm.PlainColor)}, info, err
}
