package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"iter"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/internal/gst"
	"github.com/eglpipe/eglpipe/internal/sourcekeys"
	"github.com/eglpipe/eglpipe/internal/v4l2"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Camera captures through V4L2, Jetson's Argus or libcamera.
type Camera struct {
	Device   string       `key:"device" default:"auto" doc:"A V4L2 path such as /dev/video0, csi:0 on a Jetson, libcamera or libcamera:NAME, or auto for the first camera that has the mode."`
	Size     image.Point  `key:"size" default:"the nearest to 1280x720 that reaches the rate" doc:"The frame size, which the device must have."`
	FPS      float64      `key:"fps" min:"0.01" max:"10000" default:"30, or the nearest" doc:"The frame rate, which the device must reach."`
	Format   CameraFormat `key:"format" doc:"What the device sends. With auto, uncompressed frames are preferred to MJPEG, and Bayer comes last."`
	Fallback Fallback     `key:"fallback" doc:"What stands in when there is no camera."`
	Tuning
	Common
}

// Spec describes the stage.
func (Camera) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "camera", Doc: "Captures from a V4L2 camera in a raw or MJPEG mode that it has, from a Jetson's CSI camera, or through libcamera."}
}

// Validate reads the calibration.
func (c Camera) Validate() error { return errors.Join(c.checkDevice(), c.Common.Validate()) }

func (c Camera) auto() bool { return c.Device == "" || strings.EqualFold(c.Device, "auto") }

func (c Camera) checkDevice() error {
	_, csi := csiNumber(c.Device)
	_, libcamera := libcameraName(c.Device)
	if !c.auto() && !csi && !libcamera && !strings.ContainsRune(c.Device, '/') {
		return pipeline.KeyErrorf("device", "device %q is not auto, libcamera, a CSI port such as csi:0, or a path such as /dev/video0", c.Device)
	}
	return nil
}

const driverClock = "the driver's timestamps"

// Assume takes it that the camera has the mode that the settings ask for, and that a
// Jetson's is on a CSI port unless they say otherwise.
func (c Camera) Assume(m *pipeline.Machine) (frame.Format, pipeline.SourceInfo, error) {
	onJetson := m.GPU != nil && m.GPU.Integrated
	if _, csi := csiNumber(c.Device); csi || onJetson && c.auto() && cmp.Or(c.Format, NV12) == NV12 {
		return c.assumeArgus()
	}
	sent := cmp.Or(c.Format, YUY2)
	if _, libcamera := libcameraName(c.Device); libcamera {
		sent = cmp.Or(c.Format, NV12)
	}
	format := frame.Format{Pixel: cameraFormats[sent].pixel, Size: cmp.Or(c.Size, defaultSize)}
	switch {
	case sent == MJPEG:
		format.Color = sourcekeys.Color(c.Common, frame.Color{Matrix: frame.BT601, Range: frame.FullRange})
	case format.Pixel.IsYUV():
		format.Color = sourcekeys.Color(c.Common, gst.Untagged(format.Size))
	}
	info := pipeline.SourceInfo{Live: true, FPS: cmp.Or(c.FPS, defaultFPS), Clock: driverClock, Scarce: sent != MJPEG}
	info.UsesAlloc = sent == MJPEG
	info.Notes = []string{fmt.Sprintf("no camera was asked; it is assumed to send %s", sent)}
	var err error
	info.View, err = sourcekeys.View(c.Common)
	return format, info, err
}

// Open starts the first camera that has a fitting mode.
func (c Camera) Open(ctx context.Context, env *pipeline.SourceEnv) (pipeline.Reader, error) {
	if err := cmp.Or(c.Validate(), checkDepth(cameraFormats[c.Format].pixel)); err != nil {
		return nil, err
	}
	paths := []string{c.Device}
	if _, libcamera := libcameraName(c.Device); libcamera {
		paths = nil
	} else if _, csi := csiNumber(c.Device); csi || c.auto() {
		paths = v4l2.Paths()
	}
	return c.openAmong(ctx, env, queryNodes(paths))
}

// Each says why the search goes on to the next camera. Any other error ends it.
type (
	absentError struct{ error }
	unfitError  struct{ error }
)

func (c Camera) openAmong(ctx context.Context, env *pipeline.SourceEnv, nodes []node) (pipeline.Reader, error) {
	var unfit, absent []error
	for from, err := range c.recipes(env, nodes) {
		if e, ok := errors.AsType[absentError](err); ok {
			absent = append(absent, e.error)
			continue
		}
		if e, ok := errors.AsType[unfitError](err); ok {
			unfit = append(unfit, e.error)
			continue
		}
		if err != nil {
			return nil, err
		}
		r, err := open(ctx, env, from)
		if err != nil {
			return nil, &pipeline.KeyError{Key: "device", Err: err}
		}
		return cameraReader{r, c}, nil
	}
	if unfit != nil {
		return nil, oneOf(unfit)
	}
	return c.fallBack(ctx, env, cmp.Or(oneOf(absent), errors.New("there is no /dev/video device")))
}

// recipes prepares each camera that the device key allows, in turn.
func (c Camera) recipes(env *pipeline.SourceEnv, nodes []node) iter.Seq2[recipe, error] {
	return func(yield func(recipe, error) bool) {
		if number, ok := csiNumber(c.Device); ok {
			yield(c.argusRecipe(number, nodes))
			return
		}
		if name, ok := libcameraName(c.Device); ok {
			yield(c.libcameraRecipe(name, env.Holds))
			return
		}
		sensors := 0
		for _, n := range nodes {
			var more bool
			switch {
			case n.err != nil:
				more = yield(recipe{}, absentError{n.err})
			case n.isSensor() && c.auto():
				more = yield(c.argusRecipe(sensors, nodes))
				sensors++
			case n.isSensor():
				more = yield(recipe{}, pipeline.KeyErrorf("device", "%s is a raw sensor, which needs the ISP; write csi:0, or the number that pipectl probe gives", n.path))
			case n.needsLibcamera() && c.auto():
				more = yield(c.libcameraRecipe("", env.Holds))
			default:
				more = yield(c.prepareV4L2(env, n))
			}
			if !more {
				return
			}
		}
	}
}

// prepareV4L2 sets the controls, unless only a plan is wanted or another program has the camera.
func (c Camera) prepareV4L2(env *pipeline.SourceEnv, n node) (recipe, error) {
	mode, err := c.choose(n.Modes)
	if err != nil {
		return recipe{}, unfitError{fmt.Errorf("%s (%s) %w", n.path, n.Name, err)}
	}
	tuned := c.forV4L2(n.path, n.Controls)
	if env.ForPlan || tuned.changes != nil && n.Busy(n.path) {
		tuned.changes = nil
	}
	from := c.recipe(n.path, n.Name, mode, env.Holds)
	from.info.Notes = append(from.info.Notes, tuned.notes...)
	from.controls = &v4l2Controls{n.path, n.Controls}
	return from, tuned.apply()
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
	from := recipe{Common: c.Common, name: path, gaps: true, ended: cameraEnded}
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
	return from
}

func cameraEnded(frames int, cause error) error {
	if cause == nil {
		return errors.New("the camera stopped sending; check its cable")
	}
	if _, ofElement := errors.AsType[*gst.ElementError](cause); ofElement && frames > 0 {
		return fmt.Errorf("the camera stopped sending; check its cable (%w)", cause)
	}
	return cause
}

func (c Camera) fallBack(ctx context.Context, env *pipeline.SourceEnv, why error) (pipeline.Reader, error) {
	if env.Reopened { // Whatever steers by these frames would take the test picture for the world.
		return nil, fmt.Errorf("the camera has not come back: %w", why)
	}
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
