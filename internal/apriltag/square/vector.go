// Package square measures square markers: their corners in a picture, and from those their pose.
// It works on rays, so every lens is alike to it. It keeps no state.
package square

import "math"

// Vector is a point or a direction.
type Vector = [3]float64

func dot(a, b Vector) float64 { return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] }

func cross(a, b Vector) Vector {
	return Vector{a[1]*b[2] - a[2]*b[1], a[2]*b[0] - a[0]*b[2], a[0]*b[1] - a[1]*b[0]}
}

// along is a plus s times b.
func along(a Vector, s float64, b Vector) Vector {
	return Vector{a[0] + s*b[0], a[1] + s*b[1], a[2] + s*b[2]}
}

func norm(a Vector) float64 { return math.Sqrt(dot(a, a)) }

// Unit returns a direction with the length 1.
func Unit(a Vector) Vector { return along(Vector{}, 1/norm(a), a) }

// Angle is that between two directions, in radians.
func Angle(a, b Vector) float64 { return math.Atan2(norm(cross(a, b)), dot(a, b)) }

// meet returns the ray that lies in two planes through the camera, given by their normals, on the side of near.
func meet(a, b, near Vector) Vector {
	ray := cross(a, b)
	return along(Vector{}, math.Copysign(1/norm(ray), dot(ray, near)), ray)
}

// Centre returns the ray to a square's centre, from those to its corners.
func Centre(c [4]Vector) Vector {
	return meet(cross(c[0], c[2]), cross(c[1], c[3]), along(c[0], 1, c[2]))
}

// Span is the mean angle of a square's sides, in radians.
func Span(c [4]Vector) float64 {
	return (Angle(c[0], c[1]) + Angle(c[1], c[2]) + Angle(c[2], c[3]) + Angle(c[3], c[0])) / 4
}

// across returns two directions that make a right-handed set with a third, which has the length 1.
func across(z Vector) (x, y Vector) {
	aside := Vector{0, 1, 0}
	if math.Abs(z[1]) > 0.9 {
		aside = Vector{1, 0, 0}
	}
	x = Unit(cross(aside, z))
	return x, cross(z, x)
}
