package vision_test

import (
	"image"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tagscene"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/vision"
)

// grainy adds a sensor's noise, of up to 2 levels. More makes the library slow on blank paper.
func grainy(picture *image.Gray, random *rand.Rand) *image.Gray {
	for i := range picture.Pix {
		picture.Pix[i] += uint8(random.Uint32()%5) - 2
	}
	return picture
}

func TestTagPosesAreWithinTwoPercentOfTheRange(t *testing.T) {
	const size = 0.2
	tag := tagscene.Print(t, "tag36h11", 5, size, 0, 0)
	// This one's rectified camera is turned by 0.1 rad, as one of a stereo pair is.
	turned := *tagBarrel
	turned.Rectified = &frame.Camera{Size: tagFrame, K: frame.Matrix{{300, 0, 200}, {0, 300, 150}, {0, 0, 1}}, R: tagscene.Turn(1, 0.1)}
	moves := []pipeline.Stage{cuda.Crop{X: 30, Y: 10, Size: image.Pt(360, 280)}, cuda.Resize{Size: image.Pt(330, 310), Fit: cuda.Letterbox}, cuda.Rotate{Degrees: 90}}
	for _, c := range []struct {
		name      string
		camera    *frame.Camera
		before    []pipeline.Stage
		aside     float64 // the most that the tag is off the axis, in radians
		near, far float64
	}{
		{"pinhole", tagPinhole, nil, 0.2, 0.9, 2.2},
		{"barrel", tagBarrel, nil, 0.25, 0.9, 2.2},
		{"fisheye", tagFisheye, nil, 0.6, 0.5, 1},
		{"fisheye close by", tagFisheye, nil, 0.2, 0.25, 0.35},
		{"crop, resize and rotate", tagBarrel, moves, 0.2, 0.9, 1.8},
		{"fisheye turned by 30 degrees", tagFisheye, []pipeline.Stage{cuda.Rotate{Degrees: 30}}, 0.5, 0.5, 0.9},
		{"rectified", &turned, append([]pipeline.Stage{cuda.Undistort{}}, moves...), 0.2, 0.9, 1.6},
		{"fisheye undistorted", tagFisheye, []pipeline.Stage{cuda.Undistort{}}, 0.4, 0.5, 0.9},
	} {
		t.Run(c.name, func(t *testing.T) {
			random, camera := rand.New(rand.NewPCG(7, 1)), tagscene.NewCamera(c.camera)
			turn := func(axis int, most float64) frame.Matrix { return tagscene.Turn(axis, (2*random.Float64()-1)*most) }
			var pictures []image.Image
			var rotations []frame.Matrix
			var positions [][3]float64
			for range 8 {
				look := turn(2, math.Pi).Mul(turn(0, c.aside))
				rotation := look.Mul(turn(2, math.Pi)).Mul(turn(0, 0.7)).Mul(turn(2, math.Pi))
				position := look.Apply([3]float64{0, 0, c.near + random.Float64()*(c.far-c.near)})
				pictures = append(pictures, grainy(camera.Render(rotation, position, tag), random))
				rotations, positions = append(rotations, rotation), append(positions, position)
			}
			rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
				trial := tagsThrough(c.camera, append(c.before[:len(c.before):len(c.before)], vision.AprilTag{TagSize: size, Decimate: 1})...)
				trial.backend = b
				var worst [3]float64
				for i, r := range trial.run(t, pictures...) {
					if len(r.Tags) != 1 || !r.Tags[0].Pose.Valid || !r.Target.Valid || r.Target.Pose != r.Tags[0].Pose || r.Target.ID != 5 {
						t.Fatalf("at %.2f: %+v and %+v", positions[i], r.Tags, r.Target)
					}
					got := r.Tags[0]
					worst = [3]float64{
						max(worst[0], 100*rangeMiss(got.Pose.Position, positions[i])), max(worst[1], degreesApart(got.Pose.Rotation, rotations[i])),
						max(worst[2], cornerMiss(got, c.camera, size, rotations[i], positions[i])),
					}
					if miss := directionMiss(r.Target.Direction, positions[i]); !(miss < 0.002) {
						t.Errorf("at %.2f the direction is %.3f", positions[i], r.Target.Direction)
					}
				}
				t.Logf("at worst %.2f%% of the range, %.1f degrees and %.2f px", worst[0], worst[1], worst[2])
				if !(worst[0] < 2 && worst[1] < 5 && worst[2] < 0.25) {
					t.Error("want less than 2%, 5 degrees and 0.25 px")
				}
			})
		})
	}
}

func TestCornerZeroStaysTheSameThroughAFullCircle(t *testing.T) {
	camera, tag, position := tagscene.NewCamera(tagPinhole), tagscene.Print(t, "tag36h11", 0, 0.2, 0, 0), [3]float64{0.1, 0, 1}
	turn := func(step int) frame.Matrix { return tagscene.Turn(2, float64(step)*math.Pi/8) }
	var pictures []image.Image
	for step := range 17 {
		pictures = append(pictures, camera.Render(turn(step), position, tag))
	}
	for step, r := range tagsThrough(nil, vision.AprilTag{}).run(t, pictures...) {
		if len(r.Tags) != 1 || !(cornerMiss(r.Tags[0], tagPinhole, 0.2, turn(step), position) < 0.15) {
			t.Errorf("at %v degrees: %v", 22.5*float64(step), r.Tags)
		}
	}
}

func TestTheVehiclesAttitudeSettlesWhichWayADistantTagLeans(t *testing.T) {
	narrow := &frame.Camera{Size: image.Pt(64, 48), K: frame.Matrix{{20000, 0, 32}, {0, 20000, 24}, {0, 0, 1}}}
	random, camera, tag := rand.New(rand.NewPCG(3, 3)), tagscene.NewCamera(narrow), tagscene.Print(t, "tag36h11", 0, 0.2, 0, 0)
	// The camera looks down from a vehicle that has rolled, so the level pad leans in the picture.
	mount, roll := frame.Matrix{{0, -1, 0}, {1, 0, 0}, {0, 0, 1}}, tagscene.Turn(0, 0.25)
	var pictures []image.Image
	var rotations []frame.Matrix
	for range 16 {
		rotation := roll.Mul(mount).Transposed().Mul(tagscene.Turn(2, 7*random.Float64()))
		pictures = append(pictures, grainy(camera.Render(rotation, [3]float64{random.Float64() / 50, random.Float64() / 50, 150}, tag), random))
		rotations = append(rotations, rotation)
	}
	trial := tagsThrough(narrow, vision.AprilTag{TagSize: 0.2, Decimate: 1})
	flipped := func() (count int) {
		for i, r := range trial.run(t, pictures...) {
			if !r.Target.Pose.Valid {
				t.Fatalf("picture %d gave no pose", i)
			}
			if degreesApart(r.Target.Pose.Rotation, rotations[i]) > 15 {
				count++
			}
		}
		return count
	}
	alone := flipped()
	trial.inlet.Mount, trial.attitude = &frame.Mount{Rotation: mount}, new(roll.Quaternion())
	if helped := flipped(); alone == 0 || helped != 0 {
		t.Errorf("%d poses lean the wrong way by the picture alone, and %d with the attitude; want some, and none", alone, helped)
	}
}
