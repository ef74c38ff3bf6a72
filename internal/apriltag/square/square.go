// Package square measures square markers: their corners in a picture, and from those their pose.
// It works on rays, so every lens is alike to it. It keeps no state.
package square

import (
	"math"

	"github.com/eglpipe/eglpipe/internal/vector"
)

// meet returns the ray that lies in two planes through the camera, given by their normals, on the side of near.
func meet(a, b, near vector.V) vector.V {
	ray := vector.Cross(a, b)
	return vector.Along(vector.V{}, math.Copysign(1/vector.Norm(ray), vector.Dot(ray, near)), ray)
}

// Centre returns the ray to a square's centre, from those to its corners.
func Centre(c [4]vector.V) vector.V {
	return meet(vector.Cross(c[0], c[2]), vector.Cross(c[1], c[3]), vector.Along(c[0], 1, c[2]))
}

// Span is the mean angle of a square's sides, in radians.
func Span(c [4]vector.V) float64 {
	return (vector.Angle(c[0], c[1]) + vector.Angle(c[1], c[2]) + vector.Angle(c[2], c[3]) + vector.Angle(c[3], c[0])) / 4
}

// across returns two directions that make a right-handed set with a third, which has the length 1.
func across(z vector.V) (x, y vector.V) {
	aside := vector.V{0, 1, 0}
	if math.Abs(z[1]) > 0.9 {
		aside = vector.V{1, 0, 0}
	}
	x = vector.Unit(vector.Cross(aside, z))
	return x, vector.Cross(z, x)
}
