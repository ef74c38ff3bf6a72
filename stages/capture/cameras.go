package capture

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/eglpipe/eglpipe/internal/v4l2"
)

// CameraInfo describes a capture device.
type CameraInfo struct {
	Device  string `json:"device"`
	Name    string `json:"name,omitempty"`
	Driver  string `json:"driver,omitempty"`
	Modes   []Mode `json:"modes,omitempty"`
	Problem string `json:"problem,omitempty"` // why it cannot be opened, and what to do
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

// Cameras lists the V4L2 capture devices with their modes.
func Cameras() []CameraInfo {
	cameras := []CameraInfo{}
	for _, path := range v4l2.Paths() {
		device, err := queryCamera(path)
		if errors.Is(err, v4l2.ErrNotCamera) {
			continue
		}
		info := CameraInfo{Device: path, Name: device.Name, Driver: device.Driver}
		if err != nil {
			info.Problem = err.Error()
		}
		for _, m := range device.Modes {
			info.Modes = append(info.Modes, describeMode(m))
		}
		cameras = append(cameras, info)
	}
	return cameras
}

func queryCamera(path string) (v4l2.Device, error) {
	device, err := v4l2.Query(path)
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w; add this user to the group video, and log in again", err)
	}
	return device, err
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
