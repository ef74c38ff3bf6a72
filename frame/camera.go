package frame

import (
	"image"
	"math"

	"github.com/eglpipe/eglpipe/internal/enum"
)

// Camera is the model of the camera that would take a frame as it now is.
type Camera struct {
	Size image.Point
	// K is the intrinsics, times the matrix of every stage that has moved the pixels since.
	// So it is upper triangular only until the frame is turned or warped.
	K    Matrix
	Lens Lens
	// D holds the lens's coefficients in OpenCV's order: k1, k2, p1, p2, k3, k4, k5, k6,
	// or k1 to k4 for a fisheye.
	D [8]float64
	// R turns the physical camera's axes into this frame's. It is the identity until the
	// frame has been rectified.
	R Matrix
	// Rectified is the pinhole camera that undistorting gives, where the calibration
	// names one. Without it, undistorting keeps K and R.
	Rectified *Camera
}

// Lens is a model of distortion.
type Lens uint8

// The lens models.
const (
	Pinhole Lens = iota // no distortion
	PlumbBob
	Rational
	Fisheye // equidistant
)

// Choices lists ROS's names for the models, indexed by value.
func (Lens) Choices() []string {
	return []string{"pinhole", "plumb_bob", "rational_polynomial", "equidistant"}
}

// String returns the name that Choices has for the value.
func (l Lens) String() string { return enum.Name(l) }

// Project returns the pixel at which a ray in this frame's axes is seen.
func (c *Camera) Project(ray [3]float64) (x, y float64) {
	d := c.D
	if c.Lens == Fisheye {
		r := math.Hypot(ray[0], ray[1])
		if r > 0 {
			angle := math.Atan2(r, ray[2])
			a2 := angle * angle
			scale := angle * (1 + a2*(d[0]+a2*(d[1]+a2*(d[2]+a2*d[3])))) / r
			x, y = ray[0]*scale, ray[1]*scale
		}
	} else {
		u, v := ray[0]/ray[2], ray[1]/ray[2]
		r2 := u*u + v*v
		radial := (1 + r2*(d[0]+r2*(d[1]+r2*d[4]))) / (1 + r2*(d[5]+r2*(d[6]+r2*d[7])))
		x = u*radial + 2*d[2]*u*v + d[3]*(r2+2*u*u)
		y = v*radial + d[2]*(r2+2*v*v) + 2*d[3]*u*v
	}
	p := c.K.Apply([3]float64{x, y, 1})
	return p[0] / p[2], p[1] / p[2]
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

// Moved returns the camera of a frame of the given size, to which m takes this frame's
// pixels. It returns nil for a nil camera.
func (c *Camera) Moved(m Matrix, size image.Point) *Camera {
	if c == nil {
		return nil
	}
	moved := *c
	moved.Size, moved.K, moved.Rectified = size, m.Mul(c.K), c.Rectified.Moved(m, size)
	return &moved
}
