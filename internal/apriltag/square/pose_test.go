package square

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit/tagscene"
	"github.com/eglpipe/eglpipe/internal/vector"
)

// The rays are exact, so the true pose must win, from any side of the camera and at any distance.
func TestExactRaysGiveTheirPose(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	turn := func(most float64) float64 { return (2*random.Float64() - 1) * most }
	for range 2000 {
		look := tagscene.Turn(2, turn(math.Pi)).Mul(tagscene.Turn(0, turn(1.9)))
		rotation := look.Mul(tagscene.Turn(2, turn(math.Pi))).Mul(tagscene.Turn(0, turn(1.3))).Mul(tagscene.Turn(2, turn(math.Pi)))
		offset := vector.V{turn(3), turn(3)}
		position := vector.Along(look.Apply(vector.V{0, 0, 0.8 * math.Pow(100, random.Float64())}), -1, rotation.Apply(offset))
		var seen []Sighting
		for _, c := range []vector.V{{-1, 1}, {1, 1}, {1, -1}, {-1, -1}} {
			p := vector.Along(offset, 0.5, c)
			seen = append(seen, Sighting{p[0], p[1], vector.Unit(vector.Along(position, 1, rotation.Apply(p)))})
		}
		got, _ := Poses(seen)
		if miss := vector.Norm(vector.Along(got.Position, -1, position)) / vector.Norm(position); !(miss < 1e-4 && vector.Angle(got.Rotation[0], rotation[0])+vector.Angle(got.Rotation[2], rotation[2]) < 2e-3) {
			t.Fatalf("got %v, want %v at %v", got, rotation, position)
		}
	}
}
