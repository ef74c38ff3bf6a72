package cuda

import (
	"cmp"
	"fmt"
	"image"
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Obstacles finds the nearest thing in each sector of a level slab around a vehicle.
type Obstacles struct {
	MinRange     float64  `key:"min_range" min:"0.01" max:"600" default:"0.2" doc:"Points nearer than this many metres are taken for the vehicle itself."`
	MaxRange     float64  `key:"max_range" min:"0.1" max:"600" default:"20" doc:"How many metres it looks ahead. It never looks beyond a disparity of 3 pixels."`
	Above        float64  `key:"above" min:"0.01" max:"1000" default:"1" doc:"Points more than this many metres above the vehicle's origin are not in its way."`
	Below        float64  `key:"below" min:"0.01" max:"1000" default:"0.5" doc:"Nor are those this far below it."`
	Height       *float64 `key:"height" min:"0" max:"1000" default:"the autopilot's" doc:"The metres from the vehicle's origin down to the ground, if that never changes."`
	GroundMargin float64  `key:"ground_margin" min:"0.001" max:"100" default:"0.25" doc:"Where the height is known, points less than this many metres above the ground belong to it."`
	Level        bool     `key:"level" doc:"Says that the vehicle never tilts, so that no attitude is needed. Otherwise a frame without one has no clear sector."`
	MinPixels    int      `key:"min_pixels" min:"1" default:"1/10000 of the frame, and 8 at least" doc:"The fewest points in a sector that make an obstacle."`
	Coverage     float64  `key:"coverage" min:"0.1" max:"1" default:"0.75" doc:"The share of a sector's slab that must be seen to be empty as far as max_range, for it to be clear."`
}

// Spec implements [pipeline.Stage].
func (Obstacles) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type: "obstacles", Device: device.Open,
		Doc: "Adds the distance of the nearest obstacle in each sector of 5 degrees to frames of depth, without the ground. What it has not seen is unknown, and never clear.",
	}
}

func (o Obstacles) withDefaults() Obstacles {
	o.MinRange, o.MaxRange, o.Above, o.Below = cmp.Or(o.MinRange, 0.2), cmp.Or(o.MaxRange, 20), cmp.Or(o.Above, 1), cmp.Or(o.Below, 0.5)
	o.GroundMargin, o.Coverage = cmp.Or(o.GroundMargin, 0.25), cmp.Or(o.Coverage, 0.75)
	return o
}

// Validate checks that something is left to look at.
func (o Obstacles) Validate() error {
	switch o = o.withDefaults(); {
	case o.MinRange >= o.MaxRange:
		return pipeline.KeyErrorf("max_range", "max_range is %g, but must be above min_range, which is %g", o.MaxRange, o.MinRange)
	case o.Height != nil && o.GroundMargin >= *o.Height+o.Above:
		return pipeline.KeyErrorf("ground_margin", "everything up to %g m above the vehicle would be ground; lower ground_margin, or raise above", o.Above)
	}
	return nil
}

// Plan implements [pipeline.Operator].
func (o Obstacles) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	const leastDisparity = 3 // at which a third of a pixel is a tenth of the range
	view, size := in[0].View, in[0].Format.Size
	if !in[0].Format.IsFloats() || view.Depth == nil || !view.Depth.Metres || view.Camera == nil {
		return pipeline.Contract{}, pipeline.KeyErrorf("from", "%s does not give metres; read a depth stage, which reads stereo", in[0].Stage)
	}
	c := pipeline.Contract{Access: pipeline.OnDevice, Inputs: []pipeline.Needs{{Gathers: true}}, Passes: true}
	o = o.withDefaults()
	o.MinPixels = cmp.Or(o.MinPixels, max(size.X*size.Y/10000, 8))
	if far := view.Camera.K[0][0] * view.Depth.Baseline / max(leastDisparity, view.Depth.Offset+1); far > 0 && far < o.MaxRange {
		o.MaxRange, c.Notes = far, []string{fmt.Sprintf("looks %.3g m ahead, which is as far as this pair can measure", far)}
	}
	mount := view.Mount
	if mount == nil {
		mount = &frame.Mount{Rotation: frame.Matrix{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}}
		c.Notes = append(c.Notes, fmt.Sprintf("%s has no mount, so it is taken to look forward from the vehicle's origin", in[0].Source))
	} else if !keepsItsAxes(view, size) {
		return c, pipeline.KeyErrorf("from", "the pictures have been turned or flipped, and their camera does not say so, which would put obstacles on the wrong side of the mount of %s; "+
			"match the pictures as they come, with a calibration on stereo", in[0].Source)
	}
	p := mount.Position
	if near := max(o.MinRange, math.Hypot(math.Hypot(p[0], p[1]), p[2])); near >= o.MaxRange {
		return c, pipeline.KeyErrorf("max_range", "the range ends at %.3g m, but min_range and the camera's position start it at %.3g m; check those and the baseline, which are all in metres", o.MaxRange, near)
	}
	toRay, _ := view.Camera.K.Inverse()
	s := sweep{Obstacles: o, size: size, ray: mount.Rotation.Mul(view.Camera.R.Transposed()).Mul(toRay), position: p}
	c.Work = workOfPasses(s.start)
	return c, nil
}

// keepsItsAxes reports whether a view's camera turns the way that its steps move in the source, whose
// rows and columns are the mount's axes. One that depth has made of a focal length may not.
func keepsItsAxes(view *frame.View, size image.Point) bool {
	const within = 0.87 // the cosine of 30 degrees, which leaves room for a lens
	toRay, _ := view.Camera.K.Inverse()
	toRay = view.Camera.R.Transposed().Mul(toRay)
	at := func(x, y float64) (seen, source complex128) {
		ray := toRay.Apply([3]float64{x, y, 1})
		return complex(ray[0]/ray[2], ray[1]/ray[2]), complex(view.ToSource(x, y))
	}
	x, y := float64(size.X)/2, float64(size.Y)/2
	seen, source := at(x, y)
	for _, step := range [...][2]float64{{1, 0}, {0, 1}} {
		nextSeen, nextSource := at(x+step[0], y+step[1])
		if turn := (nextSeen - seen) / (nextSource - source); real(turn) < within*math.Sqrt(squared(turn)) {
			return false
		}
	}
	return true
}
