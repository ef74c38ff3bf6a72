package square

import (
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/vector"
)

// Sighting is a point of a plane, and the ray of length 1 on which it is seen.
type Sighting struct {
	X, Y float64
	Ray  vector.V
}

// Fit is a pose of that plane.
type Fit struct {
	Rotation frame.Matrix
	Position vector.V
	Error    float64 // the root mean square of the rays' misses, in radians
}

// Poses returns the two poses that suit four or more sightings, the better first. From afar, a plane
// that leans towards the camera looks like one that leans away; close by, the two are the same.
func Poses(seen []Sighting) (best, other Fit) {
	best, other = guess(seen, 1).improved(seen), guess(seen, -1).improved(seen)
	if other.Error < best.Error || math.IsNaN(best.Error) {
		return other, best
	}
	return best, other
}

// guess ignores perspective. Seen along the mean ray, the plane is then scaled by its distance, and
// shortened in one direction by a lean whose sign is unknown.
func guess(seen []Sighting, sign float64) Fit {
	var mean, z vector.V
	for _, s := range seen {
		mean, z = vector.Along(mean, 1/float64(len(seen)), vector.V{s.X, s.Y}), vector.Along(z, 1, s.Ray)
	}
	z = vector.Unit(z)
	x, y := across(z)
	var xx, xy, yy float64
	var u, v vector.V // how the picture's coordinates go with the plane's
	for _, s := range seen {
		p := vector.V{s.X - mean[0], s.Y - mean[1]}
		xx, xy, yy = xx+p[0]*p[0], xy+p[0]*p[1], yy+p[1]*p[1]
		u, v = vector.Along(u, vector.Dot(s.Ray, x)/vector.Dot(s.Ray, z), p), vector.Along(v, vector.Dot(s.Ray, y)/vector.Dot(s.Ray, z), p)
	}
	spread, _ := frame.Matrix{{xx, xy, 0}, {xy, yy, 0}, {0, 0, 1}}.Inverse()
	u, v = spread.Apply(u), spread.Apply(v)

	// The larger singular value is the scale.
	scale := (math.Hypot(u[0]+v[1], v[0]-u[1]) + math.Hypot(u[0]-v[1], v[0]+u[1])) / 2
	right, down := vector.Along(vector.Along(vector.V{}, u[0]/scale, x), v[0]/scale, y), vector.Along(vector.Along(vector.V{}, u[1]/scale, x), v[1]/scale, y)
	rest := func(a vector.V) float64 { return math.Sqrt(max(1-vector.Dot(a, a), 0)) }
	right, down = vector.Along(right, sign*rest(right), z), vector.Along(down, sign*math.Copysign(rest(down), -vector.Dot(right, down)), z)
	rotation := frame.Matrix{right, down, vector.Cross(right, down)}.Transposed()
	return Fit{Rotation: rotation, Position: vector.Along(vector.Along(vector.V{}, 1/scale, z), -1, rotation.Apply(mean))}
}

// equations are the normal equations of a turn and a shift, with their right side last.
type equations [6][7]float64

// improved goes downhill by the method of Levenberg and Marquardt.
func (f Fit) improved(seen []Sighting) Fit {
	e := f.measure(seen)
	damping := 1e-4
	for range 60 {
		step := e.solve(damping)
		turn := vector.V(step[:3])
		w := 1 / math.Sqrt(1+vector.Dot(turn, turn)/4)
		next := Fit{
			Rotation: frame.Quaternion{w, w * turn[0] / 2, w * turn[1] / 2, w * turn[2] / 2}.Matrix().Mul(f.Rotation),
			Position: vector.Along(f.Position, 1, vector.V(step[3:])),
		}
		if there := next.measure(seen); next.Error < f.Error {
			f, e, damping = next, there, damping/10
		} else {
			damping *= 10
		}
		if vector.Norm(turn)+vector.Norm(vector.V(step[3:]))/vector.Norm(f.Position) < 1e-7 {
			break
		}
	}
	return f
}

// measure sets the fit's Error, and returns the equations of a step from it.
func (f *Fit) measure(seen []Sighting) (e equations) {
	sum := 0.0
	for _, s := range seen {
		arm := f.Rotation.Apply(vector.V{s.X, s.Y})
		point := vector.Along(f.Position, 1, arm)
		distance, ray := vector.Norm(point), vector.Unit(point)
		for axis := range 3 {
			slope := vector.Along(vector.V{}, -ray[axis]/distance, ray)
			slope[axis] += 1 / distance
			turn, miss := vector.Cross(arm, slope), s.Ray[axis]-ray[axis]
			row := [7]float64{turn[0], turn[1], turn[2], slope[0], slope[1], slope[2], miss}
			for i := range e {
				for j := range row {
					e[i][j] += row[i] * row[j]
				}
			}
			sum += miss * miss
		}
	}
	f.Error = math.Sqrt(sum / float64(len(seen)))
	return e
}

// solve needs no pivoting, since the matrix is positive definite.
func (e equations) solve(damping float64) (step [6]float64) {
	for i := range e {
		e[i][i] *= 1 + damping
	}
	for i := range e {
		for k := range e {
			if k == i {
				continue
			}
			share := e[k][i] / e[i][i]
			for j := range e[k] {
				e[k][j] -= share * e[i][j]
			}
		}
	}
	for i := range e {
		step[i] = e[i][6] / e[i][i]
	}
	return step
}
