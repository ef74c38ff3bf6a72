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

// BoxToSource returns the box of the source's frame that encloses a box of this frame. One
// that reaches beyond the source, as into a letterbox's bars, is cut at its edges.
func (v *View) BoxToSource(b Box) Box {
	const parts = 4 // a lens bends the sides
	out := Box{math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)}
	for i := range parts + 1 {
		along := float64(i) / parts
		x, y := b[0]+along*(b[2]-b[0]), b[1]+along*(b[3]-b[1])
		for _, p := range [...][2]float64{{x, b[1]}, {x, b[3]}, {b[0], y}, {b[2], y}} {
			sx, sy := v.ToSource(p[0], p[1])
			out = Box{min(out[0], sx), min(out[1], sy), max(out[2], sx), max(out[3], sy)}
		}
	}
	for i, side := range [...]int{v.SourceSize.X, v.SourceSize.Y, v.SourceSize.X, v.SourceSize.Y} {
		out[i] = min(max(out[i], -0.5), float64(side)-0.5)
	}
	return out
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
