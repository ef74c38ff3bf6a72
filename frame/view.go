package frame

import (
	"image"
	"math"
	"slices"
)

// View is the geometry of a stage's frames. Every geometric stage derives a new one.
// In all of it, the centre of the top-left pixel is (0, 0).
type View struct {
	SourceSize image.Point
	// Steps lead from this frame's pixels back to the source's, in order.
	Steps  []Step
	Camera *Camera // nil where unknown
	Mount  *Mount  // nil where unknown
	Depth  *Depth  // nil unless the frames hold disparities or depths
}

// Depth describes frames of the format [Floats] that tell how far each pixel is. NaN is unknown.
type Depth struct {
	// Metres says that they hold depths along the axis of the view's camera, and not disparities in pixels.
	Metres      bool
	Disparities int     // how many were searched, from 0; 0 if unknown
	Baseline    float64 // in metres; 0 if unknown
	Offset      float64 // the right principal point's x less the left's, which is added to a disparity
}

// Step takes a point to the frame before one geometric stage. It applies Matrix to
// (x, y, 1). With a Lens, the result is a ray, which that camera projects.
type Step struct {
	Matrix Matrix
	Lens   *Camera
}

// ToSource maps a point of this frame to the source's frame.
func (v *View) ToSource(x, y float64) (float64, float64) {
	for _, s := range v.Steps {
		p := s.Matrix.Apply([3]float64{x, y, 1})
		if s.Lens != nil {
			x, y = s.Lens.Project(p)
		} else {
			x, y = p[0]/p[2], p[1]/p[2]
		}
	}
	return x, y
}

// FromSource maps a point of the source's frame to this frame, within its edges or not. It
// reports false for one that has no place here, such as a ray from behind the camera.
func (v *View) FromSource(x, y float64) (_, _ float64, ok bool) {
	for _, s := range slices.Backward(v.Steps) {
		forward, ok := s.Matrix.Inverse()
		p := [3]float64{x, y, 1}
		if ok && s.Lens != nil {
			p, ok = s.Lens.unproject(x, y)
		}
		if p = forward.Apply(p); !ok || p[2] == 0 || s.Lens != nil && p[2] < 0 {
			return 0, 0, false
		}
		x, y = p[0]/p[2], p[1]/p[2]
	}
	return x, y, !math.IsNaN(x+y) && !math.IsInf(x+y, 0)
}

// Ray returns the direction in which a pixel of this frame looks, in the physical camera's axes and of unit
// length. It reports false for one that the lens does not reach.
func (c *Camera) Ray(x, y float64) ([3]float64, bool) {
	ray, ok := c.unproject(x, y)
	if !ok {
		return ray, false
	}
	length := math.Sqrt(ray[0]*ray[0] + ray[1]*ray[1] + ray[2]*ray[2])
	return c.R.Transposed().Apply([3]float64{ray[0] / length, ray[1] / length, ray[2] / length}), true
}

// unproject finds the ray that is seen at a pixel, by Newton's method from the axis. It gives
// up where the lens's polynomial folds back, because no real ray lies beyond.
func (c *Camera) unproject(x, y float64) ([3]float64, bool) {
	const (
		nudge  = 1e-7
		stride = 0.5  // the longest step, as a share of the focal length and the way so far
		near   = 1e-6 // pixels
	)
	ray := func(u, v float64) [3]float64 {
		if angle := math.Hypot(u, v); c.Lens == Fisheye && angle > 0 {
			sin, cos := math.Sincos(angle)
			return [3]float64{u * sin / angle, v * sin / angle, cos}
		}
		return [3]float64{u, v, 1}
	}
	handed := c.K[0][0]*c.K[1][1] - c.K[0][1]*c.K[1][0]
	var u, v float64
	for range 30 {
		px, py := c.Project(ray(u, v))
		if math.Hypot(x-px, y-py) < near {
			return ray(u, v), true
		}
		ux, uy := c.Project(ray(u+nudge, v))
		vx, vy := c.Project(ray(u, v+nudge))
		ux, uy, vx, vy = ux-px, uy-py, vx-px, vy-py
		det := (ux*vy - vx*uy) / nudge
		if det*handed <= 0 {
			break
		}
		du, dv := (vy*(x-px)-vx*(y-py))/det, (ux*(y-py)-uy*(x-px))/det
		share := min(stride*max(1, math.Hypot(u, v))/math.Hypot(du, dv), 1)
		u, v = u+share*du, v+share*dv
	}
	return [3]float64{}, false
}

// Mount is how a camera sits on a vehicle, whose axes are forward, right and down.
type Mount struct {
	Rotation Matrix     // from the camera's axes (right, down, forward) to the vehicle's
	Position [3]float64 // metres
}

// After returns the view behind a geometric stage, from the step that leads back through
// that stage and the camera of its output.
func (v *View) After(back Step, camera *Camera) *View {
	next := *v
	next.Steps, next.Camera = append([]Step{back}, v.Steps...), camera
	return &next
}
