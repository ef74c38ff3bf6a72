package cuda

import (
	"cmp"
	"context"
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/ops"
)

// Depth turns disparities into metres along the rectified left camera's axis.
type Depth struct {
	FocalLength    float64     `key:"focal_length" min:"1" max:"1000000" default:"the calibration's" doc:"That of the rectified pictures, in pixels at the size that stereo matches."`
	Baseline       float64     `key:"baseline" min:"0.0001" max:"20" default:"the calibration's" doc:"The metres between the cameras."`
	Offset         *float64    `key:"offset" min:"-16384" max:"16384" default:"the calibration's, or 0" doc:"The x of the right principal point less that of the left, in pixels. It is added to each disparity."`
	PrincipalPoint *[2]float64 `key:"principal_point" min:"-100000" max:"100000" default:"the calibration's, or the middle" doc:"The x and y of the left one. It changes directions, and no depth."`
}

// Spec implements [pipeline.Stage].
func (Depth) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "depth", Doc: "Turns the disparities of stereo into metres along the camera's axis, as floats that are NaN where unknown.", Device: device.Open}
}

type depthArgs struct {
	from, to        ops.Rows
	across, down    int32
	product, offset float32
}

// Plan implements [pipeline.Operator].
func (d Depth) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	view, size := *in[0].View, in[0].Format.Size
	pair := *cmp.Or(view.Depth, &frame.Depth{})
	switch {
	case !in[0].Format.IsFloats():
		return pipeline.Contract{}, pipeline.KeyErrorf("from", "%s gives %s, not disparities; read a stereo stage", in[0].Stage, in[0].Format)
	case pair.Metres:
		return pipeline.Contract{}, pipeline.KeyErrorf("from", "%s gives metres already; read a stereo stage", in[0].Stage)
	case view.Camera == nil && d.FocalLength == 0:
		return pipeline.Contract{}, pipeline.KeyErrorf("focal_length", "the focal length is unknown; give stereo a calibration, or for rectified pictures set focal_length and baseline here")
	case pair.Baseline == 0 && d.Baseline == 0:
		return pipeline.Contract{}, pipeline.KeyErrorf("baseline", "the baseline is unknown; give stereo a calibration, or for rectified pictures set baseline here, in metres")
	}
	pair.Metres, pair.Baseline, pair.Offset = true, cmp.Or(d.Baseline, pair.Baseline), *cmp.Or(d.Offset, &pair.Offset)
	view.Camera, view.Depth = d.camera(view.Camera, size), &pair
	if view.Camera.K[0][0] <= 0 {
		return pipeline.Contract{}, pipeline.KeyErrorf("focal_length", "the pictures have been turned or flipped since they were calibrated; set focal_length")
	}
	product := view.Camera.K[0][0] * pair.Baseline
	c := pipeline.Contract{Access: pipeline.OnDevice, Format: frame.Floats(size), View: &view}
	if most := float64(pair.Disparities-1) + pair.Offset; pair.Disparities > 0 && most > 0 {
		c.Notes = []string{fmt.Sprintf("sees nothing nearer than %.3g m", product/most)}
	}
	c.Work = workOfPasses(func(p *passes) pipeline.WorkerFunc {
		divide := loadPass(p, "depth", "depth_metres", depthArgs{across: int32(size.X), down: int32(size.Y), product: float32(product), offset: float32(pair.Offset)})
		return func(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
			divide.Args.from, divide.Args.to = ops.RowsOf(p.env, in[0], 0), ops.RowsOf(p.env, out, 0)
			return divide.Launch(frame.Shape{Work: size})
		}
	})
	return c, nil
}

// camera is the pinhole of the rectified picture: what is known of it, with the keys on top.
func (d Depth) camera(known *frame.Camera, size image.Point) *frame.Camera {
	c := &frame.Camera{Size: size, K: shift(float64(size.X-1)/2, float64(size.Y-1)/2), R: frame.Identity()}
	if known != nil {
		c.K, c.R = known.K, known.R
	}
	if f := d.FocalLength; f != 0 {
		c.K = frame.Matrix{{f, 0, c.K[0][2]}, {0, f, c.K[1][2]}, {0, 0, 1}}
	}
	if p := d.PrincipalPoint; p != nil {
		c.K[0][2], c.K[1][2] = p[0], p[1]
	}
	return c
}
