package frame

import "image"

// View is the geometry of a stage's frames. Every geometric stage derives a new one.
// In all of it, the centre of the top-left pixel is (0, 0).
type View struct {
	SourceSize image.Point
	// Steps lead from this frame's pixels back to the source's, in order.
	Steps  []Step
	Camera *Camera // nil where unknown
	Mount  *Mount  // nil where unknown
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
