// Package vector has the arithmetic of points and directions in space. It keeps no state, so any
// goroutine may call it.
package vector

import "math"

// V is a point or a direction.
type V = [3]float64

// Dot is the scalar product.
func Dot(a, b V) float64 { return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] }

// Cross is the vector product.
func Cross(a, b V) V {
	return V{a[1]*b[2] - a[2]*b[1], a[2]*b[0] - a[0]*b[2], a[0]*b[1] - a[1]*b[0]}
}

// Along is a plus s times b.
func Along(a V, s float64, b V) V { return V{a[0] + s*b[0], a[1] + s*b[1], a[2] + s*b[2]} }

// Norm is the length.
func Norm(a V) float64 { return math.Sqrt(Dot(a, a)) }

// Unit returns a direction with the length 1.
func Unit(a V) V { return Along(V{}, 1/Norm(a), a) }

// Angle is that between two directions, in radians.
func Angle(a, b V) float64 { return math.Atan2(Norm(Cross(a, b)), Dot(a, b)) }
