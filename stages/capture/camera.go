package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/v4l2"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Camera captures from a V4L2 device.
type Camera struct {
	Device   string       `key:"device" default:"auto" doc:"A V4L2 path such as /dev/video0, or auto for the first camera that has the mode."`
	Size     image.Point  `key:"size" default:"the nearest to 1280x720 that reaches the rate" doc:"The frame size, which the device must have."`
	FPS      float64      `key:"fps" min:"0.01" max:"10000" default:"30, or the nearest" doc:"The frame rate, which the device must reach."`
	Format   CameraFormat `key:"format" doc:"What the device sends. With auto, raw frames are preferred to MJPEG."`
	Fallback Fallback     `key:"fallback" doc:"What stands in when there is no camera."`
	Common
}

// Spec describes the stage.
func (Camera) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "camera", Doc: "Captures from a V4L2 camera, in a raw or MJPEG mode that it has."}
}

// Validate reads the calibration.
func (c Camera) Validate() error { return errors.Join(c.checkDevice(), c.Common.Validate()) }

func (c Camera) auto() bool { return c.Device == "" || strings.EqualFold(c.Device, "auto") }

func (c Camera) checkDevice() error {
	if !c.auto() && !strings.ContainsRune(c.Device, '/') {
		return pipeline.KeyErrorf("device", "device %q is neither auto nor a path such as /dev/video0", c.Device)
	}
	return nil
}

const driverClock = "the driver's timestamps"

// Assume takes it that the camera has the mode that the settings ask for.
func (c Camera) Assume(*pipeline.Machine) (frame.Format, pipeline.SourceInfo, error) {
	sent := cmp.Or(c.Format, YUY2)
	format := frame.Format{Pixel: cameraFormats[sent].pixel, Size: cmp.Or(c.Size, defaultSize)}
	switch {
	case sent == MJPEG:
		format.Color = c.over(frame.Color{Matrix: frame.BT601, Range: frame.Full})
	case format.Pixel.IsYUV():
		format.Color = c.over(gst.Untagged(format.Size))
	}
	info := pipeline.SourceInfo{Live: true, FPS: cmp.Or(c.FPS, defaultFPS), Clock: driverClock, Scarce: sent != MJPEG}
	info.UsesAlloc = sent == MJPEG
	info.Notes = []string{fmt.Sprintf("no camera was asked; it is assumed to send %s", sent)}
	var err error
	info.View, err = c.view()
	return format, info, err
}

// Open starts the first camera that has a fitting mode.
func (c Camera) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	paths := []string{c.Device}
	if c.auto() {
		paths = v4l2.Paths()
	}
	var unfit, absent []error
	for _, path := range paths {
		device, err := queryCamera(path)
		if err != nil {
			absent = append(absent, err)
			continue
		}
		mode, err := c.choose(device.Modes)
		if err != nil {
			unfit = append(unfit, fmt.Errorf("%s (%s) %w", path, device.Name, err))
			continue
		}
		r, err := open(ctx, env, c.recipe(path, device.Name, mode, env.Holds))
		if err != nil {
			return nil, &pipeline.KeyError{Key: "device", Err: err}
		}
		return r, nil
	}
	if unfit != nil {
		return nil, oneOf(unfit)
	}
	return c.fallBack(ctx, env, cmp.Or(oneOf(absent), errors.New("there is no /dev/video device")))
}

// oneOf makes one error of several, which a pipeline reports as one problem.
func oneOf(errs []error) error {
	if len(errs) == 0 {
		return nil
	}
	rest := ""
	for _, err := range errs[1:] {
		rest += "; " + err.Error()
	}
	return fmt.Errorf("%w%s", errs[0], rest)
}

func (c Camera) recipe(path, name string, mode choice, holds int) recipe {
	caps := gst.RawCaps(gst.Name(cameraFormats[mode.format].pixel), mode.size, frame.Color{})
	if mode.format == MJPEG {
		caps = fmt.Sprintf("image/jpeg,width=%d,height=%d", mode.size.X, mode.size.Y)
	}
	if mode.rate.Frames > 0 {
		caps += fmt.Sprintf(",framerate=%d/%d", mode.rate.Frames, mode.rate.Seconds)
	}
	source := gst.Element{Factory: "v4l2src", Properties: map[string]string{"device": path}}
	from := recipe{Common: c.Common, name: path, gaps: true}
	from.config.Chain = []gst.Element{source, gst.Filter(caps)}
	from.info = pipeline.SourceInfo{Clock: driverClock, Notes: []string{fmt.Sprintf("%s (%s) sends %s", path, name, mode)}}
	if mode.format == MJPEG {
		from.config.Chain = append(from.config.Chain, gst.Element{Factory: "jpegdec"})
	} else {
		from.config.Holds, from.info.Scarce, from.foreign = holds, true, true
	}
	if fps := mode.rate.FPS(); c.FPS > 0 && fps > c.FPS*(1+rateTolerance) {
		from.info.Fallbacks = []string{fmt.Sprintf("%s has no mode at %g fps and runs at %.4g; max_fps on an edge thins it", path, c.FPS, fps)}
	}
	from.ended = func(_ int, cause error) error {
		return cmp.Or(cause, errors.New("the camera stopped sending; check its cable"))
	}
	return from
}

func (c Camera) fallBack(ctx context.Context, env *pipeline.SourceEnv, why error) (pipeline.Reader, error) {
	if c.Fallback != TestFallback {
		return nil, pipeline.KeyErrorf("device", "no camera: %w; connect one, or set fallback: test", why)
	}
	note := fmt.Sprintf("no camera (%v), so this is the test picture", why)
	test := Test{Size: c.Size, FPS: c.FPS, Format: cameraFormats[c.Format].pixel, Common: c.Common}
	return test.openWith(ctx, env, []string{note})
}

// Fallback is what a [Camera] gives when there is no device.
type Fallback uint8

// The fallbacks.
const (
	NoFallback   Fallback = iota // an error
	TestFallback                 // the picture of [Test]
)

// Choices lists the names that a file may use, indexed by value.
func (Fallback) Choices() []string { return []string{"none", "test"} }

func (f Fallback) String() string { return enum.Name(f) }
