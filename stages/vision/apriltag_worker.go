package vision

import (
	"cmp"
	"context"
	"image"
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/apriltag"
	"github.com/eglpipe/eglpipe/internal/apriltag/square"
	"github.com/eglpipe/eglpipe/internal/vector"
	"github.com/eglpipe/eglpipe/pipeline"
)

type tagWorker struct {
	AprilTag
	env      *pipeline.Env
	view     *frame.View
	detector *apriltag.Detector
	finder   square.Finder
	picture  image.Gray

	down       vector.V  // in the camera's axes at this frame's capture, or zero
	candidates []seenTag // those of this frame that may give the target
	sightings  []square.Sighting
	followed   int // the id of the latest target
	warned     bool
}

type seenTag struct {
	id    int
	rays  [4]vector.V
	span  float64 // of a side, in radians
	pixel float64 // the angle of one, here
	pose  frame.Pose
}

func (a AprilTag) start(env *pipeline.Env) (pipeline.Worker, error) {
	family, in := a.Family.family(), env.Inputs[0]
	detector, err := pipeline.Keep(env, func() (*apriltag.Detector, error) {
		return apriltag.NewDetector(family, a.decimate(), cmp.Or(a.Threads, 1))
	})
	if err != nil {
		return nil, err
	}
	// Without a calibration sides are taken to be straight, as they are in any pinhole camera.
	size := in.Format.Size
	focal := float64(size.X + size.Y)
	pinhole := &frame.Camera{K: frame.Matrix{{focal, 0, float64(size.X) / 2}, {0, focal, float64(size.Y) / 2}, {0, 0, 1}}, R: frame.Identity()}
	w := &tagWorker{
		AprilTag: a, env: env, view: in.View, detector: detector, followed: -1,
		finder: square.Finder{Camera: cmp.Or(in.View.Camera, pinhole), Cells: family.Edge, LightInside: family.LightInside},
	}
	return pipeline.WorkerFunc(w.process), nil
}

func (w *tagWorker) process(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
	luma := &in[0].Planes[0]
	w.picture = image.Gray{Pix: luma.Data, Stride: luma.Pitch, Rect: image.Rectangle{Max: in[0].Format.Size}}
	found, err := w.detector.Detect(&w.picture)
	if err != nil {
		return err
	}
	w.candidates, w.down = w.candidates[:0], vector.V{}
	if v := &in[0].Vehicle; v.HasAttitude && w.view.Mount != nil {
		w.down = v.Attitude.Matrix().Mul(w.view.Mount.Rotation)[2]
	}
	for _, f := range found {
		out.Results.Tags = append(out.Results.Tags, w.measure(f))
	}
	if !out.Results.Target.Valid && len(w.candidates) > 0 {
		out.Results.Target = w.target()
	}
	return nil
}

// measure also notes the tag as a candidate, if it is one.
func (w *tagWorker) measure(found apriltag.Tag) frame.Tag {
	tag := frame.Tag{Family: w.Family.family().Name, ID: found.ID, Corners: found.Corners}
	if rays, ok := w.finder.Corners(&w.picture, found.Corners); ok {
		perimeter := 0.0
		for i, ray := range rays {
			from := found.Corners[(i+1)%4]
			perimeter += math.Hypot(from[0]-found.Corners[i][0], from[1]-found.Corners[i][1])
			tag.Corners[i] = w.finder.Pixel(ray)
		}
		seen := seenTag{id: found.ID, rays: rays, span: square.Span(rays)}
		seen.pixel = 4 * seen.span / perimeter
		if w.sizeOf(found.ID) > 0 {
			w.sightings = w.sightings[:0]
			w.sight(seen, [2]float64{})
			seen.pose, _ = w.solve(seen.pixel)
		}
		tag.Pose = seen.pose
		if _, listed := w.Tags[found.ID]; w.view.Camera != nil && (listed || w.Tags == nil) {
			w.candidates = append(w.candidates, seen)
		}
	}
	for i, p := range tag.Corners {
		tag.Corners[i][0], tag.Corners[i][1] = w.view.ToSource(p[0], p[1])
	}
	return tag
}
