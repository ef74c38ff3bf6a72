package frame

import "math"

// Quaternion is a rotation, as w, x, y and z of unit length.
type Quaternion [4]float64

// Matrix returns the same rotation.
func (q Quaternion) Matrix() Matrix {
	w, x, y, z := q[0], q[1], q[2], q[3]
	return Matrix{
		{1 - 2*(y*y+z*z), 2 * (x*y - w*z), 2 * (x*z + w*y)},
		{2 * (x*y + w*z), 1 - 2*(x*x+z*z), 2 * (y*z - w*x)},
		{2 * (x*z - w*y), 2 * (y*z + w*x), 1 - 2*(x*x+y*y)},
	}
}

// Quaternion returns the same rotation, with a w that is not negative. The matrix must be one.
func (m Matrix) Quaternion() Quaternion {
	// Each row is the quaternion times four times one of its own elements. The longest loses least.
	rows := [4]Quaternion{
		{1 + m[0][0] + m[1][1] + m[2][2], m[2][1] - m[1][2], m[0][2] - m[2][0], m[1][0] - m[0][1]},
		{m[2][1] - m[1][2], 1 + m[0][0] - m[1][1] - m[2][2], m[0][1] + m[1][0], m[0][2] + m[2][0]},
		{m[0][2] - m[2][0], m[0][1] + m[1][0], 1 - m[0][0] + m[1][1] - m[2][2], m[1][2] + m[2][1]},
		{m[1][0] - m[0][1], m[0][2] + m[2][0], m[1][2] + m[2][1], 1 - m[0][0] - m[1][1] + m[2][2]},
	}
	best := 0
	for i := range rows {
		if rows[i][i] > rows[best][best] {
			best = i
		}
	}
	q := rows[best]
	length := math.Copysign(math.Sqrt(q[0]*q[0]+q[1]*q[1]+q[2]*q[2]+q[3]*q[3]), q[0])
	return Quaternion{q[0] / length, q[1] / length, q[2] / length, q[3] / length}
}

// Transposed is a rotation's inverse.
func (m Matrix) Transposed() (t Matrix) {
	for i := range 3 {
		for j := range 3 {
			t[i][j] = m[j][i]
		}
	}
	return t
}
