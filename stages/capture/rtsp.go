package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/calib"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/rtsp"
	"github.com/eglpipe/eglpipe/internal/sourcekeys"
	"github.com/eglpipe/eglpipe/pipeline"
)

// RTSP receives a network camera.
type RTSP struct {
	URL       string        `key:"url" required:"true" doc:"The stream's address, such as rtsp://192.168.1.64:554/main."`
	User      string        `key:"user" default:"the URL's" doc:"The user's name."`
	Password  string        `key:"password" secret:"true" default:"the URL's" doc:"The password as it is, without percent-encoding."`
	Transport Transport     `key:"transport" doc:"How the video travels. With auto, over TCP unless the camera refuses that."`
	Latency   time.Duration `key:"latency" min:"0s" max:"5s" default:"0" doc:"Holds pictures for up to this long, so that they come evenly over a network that jitters."`
	Common
}

// Spec describes the stage.
func (RTSP) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "rtsp", Restarts: true, Doc: "Receives H.264, H.265 or MJPEG from a network camera, and reconnects when it is lost."}
}

// Validate checks the address and reads the calibration.
func (c RTSP) Validate() error {
	_, err := c.address()
	return errors.Join(err, c.Common.Validate())
}

// address puts the credentials into the URL.
func (c RTSP) address() (*url.URL, error) {
	u, err := rtsp.ParseURL(c.URL)
	if err != nil {
		return nil, pipeline.KeyErrorf("url", "url %w", err)
	}
	inURL, _ := u.User.Password()
	switch user, password := cmp.Or(c.User, u.User.Username()), cmp.Or(c.Password, inURL); {
	case user != "":
		u.User = url.UserPassword(user, password)
	case password != "":
		return nil, pipeline.KeyErrorf("password", "a password needs a user")
	}
	return u, nil
}

const rtpClock = "the camera's timestamps, moved to their earliest arrival; its own delay is not known"

// Assume takes it that the camera sends H.264 at 30 fps, in its calibration's size or 1080p.
func (c RTSP) Assume(m *pipeline.Machine) (frame.Format, pipeline.SourceInfo, error) {
	format := frame.Format{Pixel: frame.I420, Size: image.Pt(1920, 1080)}
	if c.Calibration != "" {
		if camera, err := calib.Load(c.Calibration, c.CalibrationCamera); err == nil {
			format.Size = cmp.Or(camera.Size, format.Size)
		}
	}
	format.Color = sourcekeys.Color(c.Common, gst.Untagged(format.Size))
	info := pipeline.SourceInfo{Live: true, FPS: defaultFPS, Clock: rtpClock, Codec: frame.H264, UsesAlloc: true}
	decoder := "on the CPU"
	switch {
	case m.GPU != nil && m.GPU.Integrated:
		format.Pixel, info.Arrays, info.Scarce, info.UsesAlloc, decoder = frame.NV12, true, true, false, "by "+jetsonDecoder
	case m.GPU != nil:
		format.Pixel, info.OnGPU, info.Copies, decoder = frame.NV12, true, 1, "by NVDEC, which copies each picture out of its decode surface"
	}
	info.Notes = []string{fmt.Sprintf("no camera was asked; it is assumed to send h264 of %dx%d, decoded %s", format.Size.X, format.Size.Y, decoder)}
	var err error
	info.View, err = sourcekeys.View(c.Common)
	return format, info, err
}

// Open connects, and waits for a keyframe.
func (c RTSP) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	u, err := c.address()
	if err != nil {
		return nil, err
	}
	info := pipeline.SourceInfo{Live: true, Clock: rtpClock}
	if info.View, err = sourcekeys.View(c.Common); err != nil {
		return nil, err
	}
	// The path is never shown, since some cameras take a key there.
	name := u.Scheme + "://" + u.Host
	var warnings atomic.Uint64
	options := rtsp.Options{URL: u, UDP: c.Transport == UDP, Latency: c.Latency, Warn: func(text string) {
		if n := warnings.Add(1); n <= maxWarnings {
			logOf(env).Warn(name + ": " + text)
		}
	}}
	session, err := rtsp.Dial(ctx, options)
	if errors.Is(err, rtsp.ErrTransport) && c.Transport == AutoTransport {
		options.UDP = true
		session, err = rtsp.Dial(ctx, options)
	}
	if err != nil {
		return nil, c.blame(fmt.Errorf("%s: %w", name, err), u.User != nil)
	}
	info.Codec, info.Notes = session.Codec, []string{c.describe(name, session.Codec, options.UDP)}
	if env.NoPixels && session.First.Format.Pixel != 0 {
		return newPacketReader(c.Common, name, session, info), nil
	}
	return newRTSPReader(ctx, env, recipe{Common: c.Common, name: name, info: info}, session)
}

func (c RTSP) describe(name string, codec frame.Codec, udp bool) string {
	transport := TCP
	if udp {
		transport = UDP
	}
	note := fmt.Sprintf("%s sends %s over %s", name, codec, strings.ToUpper(transport.String()))
	if c.Latency > 0 {
		note += fmt.Sprintf(", held for up to %v", c.Latency)
	}
	return note
}

// blame lays the causes that will not pass on their keys.
func (c RTSP) blame(err error, introduced bool) error {
	switch refused := errors.Is(err, rtsp.ErrRefused); {
	case refused && !introduced:
		return pipeline.KeyErrorf("url", "%w; give user and password", err)
	case refused && c.Password == "":
		return pipeline.KeyErrorf("url", "%w; check the user and the password, which is safest in a key of its own", err)
	case refused:
		return pipeline.KeyErrorf("password", "%w; check user and password", err)
	case errors.Is(err, rtsp.ErrNoVideo):
		return pipeline.KeyErrorf("url", "%w; check the path, or use a gstreamer source for another codec", err)
	case errors.Is(err, rtsp.ErrTransport):
		return pipeline.KeyErrorf("transport", "%w; set transport to auto, or enable RTP over TCP or UDP on the camera", err)
	}
	return err
}

// Transport is how the video of an [RTSP] camera travels.
type Transport uint8

// The transports.
const (
	AutoTransport Transport = iota // TCP, or UDP if the camera refuses that
	TCP                            // loses nothing, and stalls while it repeats what the network lost
	UDP
)

// Choices lists the names that a file may use, indexed by value.
func (Transport) Choices() []string { return []string{"auto", "tcp", "udp"} }

func (t Transport) String() string { return enum.Name(t) }
