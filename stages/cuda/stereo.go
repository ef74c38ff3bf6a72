package cuda

import (
	"cmp"
	"fmt"
	"image"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/enum"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Stereo matches a pair of pictures. It gives [frame.Floats]: how many pixels further left the right
// camera sees each pixel of the rectified left picture, or NaN.
type Stereo struct {
	Layout            StereoLayout  `key:"layout" doc:"How the pair comes: as two inputs, [left, right], or in one with the left picture on the left."`
	Calibration       []string      `key:"calibration" path:"true" default:"the pictures are rectified already" doc:"A Kalibr chain, or ROS's two files as [left, right]."`
	CalibrationCamera []string      `key:"calibration_camera" default:"[cam0, cam1]" doc:"The left and the right camera of a Kalibr chain."`
	Disparities       int           `key:"disparities" min:"8" max:"256" default:"128" doc:"How many shifts are tried, from 0. More see nearer things. The work is that of 64, 128 or 256."`
	Tolerance         time.Duration `key:"tolerance" min:"1us" default:"half a frame's time, and 1/60 s at most" doc:"How far apart the two pictures may have been captured."`
}

// maxStereoCells bounds each of the three volumes, in bytes.
const maxStereoCells = 1 << 30

// Spec implements [pipeline.Stage].
func (Stereo) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type:      "stereo",
		Doc:       "Rectifies a stereo pair, and finds the left picture's disparities by semi-global matching, as floats that are NaN where unknown.",
		MaxInputs: 2, Device: device.Open,
	}
}

// Validate reads the calibration.
func (s Stereo) Validate() error {
	if s.Layout == StereoSideBySide && s.Tolerance != 0 {
		return pipeline.KeyErrorf("tolerance", "tolerance means nothing to pictures that come side by side; remove it")
	}
	_, err := s.load()
	return err
}

// stereoEye is where one picture of the pair comes from.
type stereoEye struct {
	input, x int
	levels   levels
	back     *frame.Step // from the rectified picture, unless it comes as that
}

// Plan implements [pipeline.Operator].
func (s Stereo) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	size, err := s.eyeSize(in)
	if err != nil {
		return pipeline.Contract{}, err
	}
	m := matching{size: size, count: cmp.Or(s.Disparities, 128), slots: 64}
	for m.slots < m.count {
		m.slots *= 2
	}
	cells := size.X * size.Y * m.slots
	if cells > maxStereoCells {
		return pipeline.Contract{}, pipeline.KeyErrorf("disparities", "matching %dx%d pixels at %d disparities needs %d MiB, and the limit is %d; resize the pictures, or try fewer",
			size.X, size.Y, m.count, 3*cells>>20, 3*maxStereoCells>>20)
	}
	c := pipeline.Contract{Access: pipeline.OnDevice, Format: frame.Floats(size)}
	for i := range in {
		own, l, err := planLevels(in[i : i+1])
		if err != nil {
			return c, err
		}
		own.Inputs[0].Gathers, m.eyes[i] = true, stereoEye{input: i, levels: l}
		if c.Inputs = append(c.Inputs, own.Inputs[0]); i == 0 || in[i].Format.Pixel != in[0].Format.Pixel {
			c.Notes = append(c.Notes, own.Notes...)
		}
	}
	if s.Layout == StereoSideBySide {
		m.eyes[1] = stereoEye{x: size.X, levels: m.eyes[0].levels}
	} else {
		// A low rate may come from max_fps, and a vehicle moves no less between frames that were thinned.
		fps := max(in[0].FPS, in[1].FPS, 30)
		c.Join, c.Tolerance = pipeline.ByTime, cmp.Or(s.Tolerance, time.Duration(float64(time.Second)/fps/2))
	}
	var notes []string
	c.View, notes, err = s.geometry(in, &m)
	c.Notes = append(append(c.Notes, notes...), fmt.Sprintf("tries %d disparities, in %d MiB of its own", m.count, (3*cells-1)>>20+1))
	c.Work = workOfPasses(m.start)
	return c, err
}

// eyeSize is that of each picture of the pair.
func (s Stereo) eyeSize(in []pipeline.Feed) (image.Point, error) {
	size := in[0].Format.Size
	switch {
	case s.Layout == StereoSideBySide && len(in) != 1:
		return size, pipeline.KeyErrorf("layout", "side-by-side takes one input, but there are two; remove layout, or one of them")
	case s.Layout == StereoSideBySide && size.X%2 != 0:
		return size, pipeline.KeyErrorf("layout", "%s is %dx%d, which has no two equal halves; crop it to an even width", in[0].Stage, size.X, size.Y)
	case s.Layout == StereoSideBySide:
		return image.Pt(size.X/2, size.Y), nil
	case len(in) != 2:
		return size, pipeline.KeyErrorf("from", "there is one input; read [left, right], or set layout to side-by-side if it holds both pictures")
	case in[1].Format.Size != size:
		right := in[1].Format.Size
		return size, pipeline.KeyErrorf("from", "the left picture, from %s, is %dx%d, but the right, from %s, is %dx%d; capture both at one size",
			in[0].Stage, size.X, size.Y, in[1].Stage, right.X, right.Y)
	}
	return size, nil
}

// StereoLayout is the way in which a pair of pictures comes.
type StereoLayout uint8

// The layouts of a pair.
const (
	StereoSeparate StereoLayout = iota
	StereoSideBySide
)

// Choices lists the names that a file may use, indexed by value.
func (StereoLayout) Choices() []string { return []string{"separate", "side-by-side"} }

func (l StereoLayout) String() string { return enum.Name(l) }
