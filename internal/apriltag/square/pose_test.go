package square

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit/tagscene"
)

// The rays are exact, so the true pose must win, from any side of the camera and at any distance.
func TestExactRaysGiveTheirPose(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	turn := func(most float64) float64 { return (2*random.Float64() - 1) * most }
	for range 2000 {
		look := tagscene.Turn(2, turn(math.Pi)).Mul(tagscene.Turn(0, turn(1.9)))
		rotation := look.Mul(tagscene.Turn(2, turn(math.Pi))).Mul(tagscene.Turn(0, turn(1.3))).Mul(tagscene.Turn(2, turn(math.Pi)))
		offset := Vector{turn(3), turn(3)}
		position := along(look.Apply(Vector{0, 0, 0.8 * math.Pow(100, random.Float64())}), -1, rotation.Apply(offset))
		var seen []Sighting
		for _, c := range []Vector{{-1, 1}, {1, 1}, {1, -1}, {-1, -1}} {
			p := along(offset, 0.5, c)
			seen = append(seen, Sighting{p[0], p[1], Unit(along(position, 1, rotation.Apply(p)))})
		}
		got, _ := Poses(seen)
		if miss := norm(along(got.Position, -1, position)) / norm(position); !(miss < 1e-4 && Angle(got.Rotation[0], rotation[0])+Angle(got.Rotation[2], rotation[2]) < 2e-3) {
			t.Fatalf("got %v, want %v at %v", got, rotation, position)
		}
	}
}
