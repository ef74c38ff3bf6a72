package capture

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/v4l2"
)

// CameraInfo describes a capture device.
type CameraInfo struct {
	Device string `json:"device"`
	Name   string `json:"name,omitempty"`
	Driver string `json:"driver,omitempty"`
	Modes  []Mode `json:"modes,omitempty"`
	// Keys says what each key of [Tuning] takes, if the camera has it.
	Keys     map[string]string `json:"keys,omitempty"`
	Controls []Control         `json:"controls,omitempty"`
	Problem  string            `json:"problem,omitempty"` // why it cannot be opened, and what to do
}

// Mode is one way in which a camera can capture.
type Mode struct {
	// Format is a value of the format key if Usable, else the driver's four letters.
	Format string `json:"format"`
	Usable bool   `json:"usable"`
	Width  int    `json:"width"`
	Height int    `json:"height"`
	// MinWidth and MinHeight are set if the device takes smaller sizes too.
	MinWidth  int       `json:"min_width,omitempty"`
	MinHeight int       `json:"min_height,omitempty"`
	FPS       []float64 `json:"fps,omitempty"`
	AnyFPS    bool      `json:"any_fps,omitempty"` // FPS holds the ends of a range
	// SensorMode is the value of that key, for a CSI camera. Its ISP also gives any smaller size.
	SensorMode *int `json:"sensor_mode,omitempty"`
}

// String gives a line such as "mjpeg 1280x720 at 60, 30 fps".
func (m Mode) String() string { return m.Format + " " + m.sizeAndRates() }

func (m Mode) sizeAndRates() string {
	text := fmt.Sprintf("%dx%d", m.Width, m.Height)
	if m.MinWidth > 0 {
		text = fmt.Sprintf("%dx%d to %s", m.MinWidth, m.MinHeight, text)
	}
	if len(m.FPS) == 0 {
		return text
	}
	rates := make([]string, len(m.FPS))
	for i, fps := range m.FPS {
		rates[i] = fmt.Sprintf("%.4g", fps)
	}
	between := ", "
	if m.AnyFPS {
		between = " to "
	}
	return fmt.Sprintf("%s at %s fps", text, strings.Join(rates, between))
}

// Cameras lists the cameras with their modes and controls, each by the device key that opens it.
func Cameras() []CameraInfo { return describeCameras(queryNodes(v4l2.Paths())) }

func describeCameras(nodes []node) []CameraInfo {
	cameras, sensors := []CameraInfo{}, 0
	for _, n := range nodes {
		info := CameraInfo{Device: n.path, Name: n.Name, Driver: n.Driver}
		switch {
		case errors.Is(n.err, v4l2.ErrNotCamera):
			continue
		case n.err != nil:
			info.Problem = n.err.Error()
		case n.isSensor():
			info.describeSensor(sensors, n)
			sensors++
		case n.needsLibcamera():
			if slices.ContainsFunc(cameras, func(c CameraInfo) bool { return c.Device == "libcamera" }) {
				continue
			}
			if info.Device, info.Controls = "libcamera", describeControls(libcameraControls()); !gst.Has(libcameraElement) {
				info.Problem = "apt-get install gstreamer1.0-libcamera"
			}
		default:
			info.Keys, info.Controls = keysOf(n.Controls), describeControls(n.Controls)
			for _, m := range n.Modes {
				info.Modes = append(info.Modes, describeMode(m))
			}
		}
		cameras = append(cameras, info)
	}
	return cameras
}

func (info *CameraInfo) describeSensor(number int, n node) {
	sensor, _ := sensorOf([]node{n})
	info.Device, info.Keys, info.Controls = fmt.Sprintf("csi:%d", number), argusKeys(sensor), describeControls(argusControls())
	for i, m := range sensor.Modes {
		mode := describeMode(m)
		mode.Format, mode.Usable, mode.SensorMode = NV12.String(), true, &i
		info.Modes = append(info.Modes, mode)
	}
	if !gst.Has(gst.Argus) {
		info.Problem = "apt-get install nvidia-l4t-gstreamer"
	}
}

// node is a /dev/video device, or why it cannot be asked.
type node struct {
	path string
	v4l2.Device
	err error
}

func queryNodes(paths []string) (nodes []node) {
	for _, path := range paths {
		device, err := v4l2.Query(path)
		if errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("%w; add this user to the group video, and log in again", err)
		}
		nodes = append(nodes, node{path, device, err})
	}
	return nodes
}

func describeMode(m v4l2.Mode) Mode {
	mode := Mode{
		Format: strings.ToValidUTF8(strings.TrimSpace(m.FourCC), "?"),
		Width:  m.Size.X, Height: m.Size.Y, MinWidth: m.Least.X, MinHeight: m.Least.Y, AnyFPS: m.AnyRate,
	}
	if format, ok := formatOf(m.FourCC); ok {
		mode.Format, mode.Usable = format.String(), true
	}
	for _, r := range m.Rates {
		mode.FPS = append(mode.FPS, r.FPS())
	}
	return mode
}
