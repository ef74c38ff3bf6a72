package frame

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestAQuaternionIsTheRotationOfRodriguesFormula(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 1))
	for i := range 500 {
		k := [3]float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}
		length, angle := math.Sqrt(k[0]*k[0]+k[1]*k[1]+k[2]*k[2]), random.Float64()*math.Pi
		if i%10 == 0 {
			angle = math.Pi - 1e-9
		}
		k = [3]float64{k[0] / length, k[1] / length, k[2] / length}
		sin, cos := math.Sincos(angle / 2)
		q, cross := Quaternion{cos, sin * k[0], sin * k[1], sin * k[2]}, Matrix{{0, -k[2], k[1]}, {k[2], 0, -k[0]}, {-k[1], k[0], 0}}
		m, square, back := q.Matrix(), cross.Mul(cross), q.Matrix().Transposed().Transposed().Quaternion()
		for n := range 9 {
			r, c := n/3, n%3
			want := Identity()[r][c] + math.Sin(angle)*cross[r][c] + (1-math.Cos(angle))*square[r][c]
			if math.Abs(m[r][c]-want) > 1e-12 || m.Transposed()[c][r] != m[r][c] || math.Abs(back[n%4]-q[n%4]) > 1e-12 {
				t.Fatalf("%v gives %v, and that %v", q, m, back)
			}
		}
	}
}
