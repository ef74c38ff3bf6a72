package cuda

import (
	"image"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// depthOf is what a perfect camera of 90 by 74 degrees measures, with a change to each depth.
func depthOf(s yard, attitude frame.Matrix, mount *frame.Mount, change func(x, y int, z float64) float64) ranging {
	const focal = 80
	c := &frame.Camera{Size: image.Pt(160, 120), K: frame.Matrix{{focal, 0, 79.5}, {0, focal, 59.5}, {0, 0, 1}}, R: frame.Identity()}
	eye, toLevel := attitude.Apply(mount.Position), attitude.Mul(mount.Rotation)
	depths := floatPicture(c.Size, func(x, y int) float64 {
		z := s.hit(eye, toLevel.Apply([3]float64{(float64(x) - 79.5) / focal, (float64(y) - 59.5) / focal, 1}))
		if change != nil {
			return change(x, y, z)
		}
		return z
	})
	return ranging{pictures: []rig.Picture{depths}, view: frame.View{Camera: c, Mount: mount, Depth: &frame.Depth{Metres: true}}}
}

func (r ranging) sectors(t *testing.T, b pipeline.Backend, stages ...pipeline.Stage) func(int) float64 {
	t.Helper()
	r.backend, r.stages = b, stages
	found := r.run(t).obstacles
	if !found.Valid {
		t.Fatal("there is no result")
	}
	return func(i int) float64 { return float64(found.Distances[(i+frame.Sectors)%frame.Sectors]) }
}

// wallIn is the distance of the nearest point of a wall ahead that lies in a sector.
func wallIn(sector int, ahead float64) float64 {
	return ahead / math.Cos(max(math.Abs(float64(sector))-0.5, 0)*5*math.Pi/180)
}

func TestObstaclesAreThePoleAndTheWallButNotTheGround(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	within := func(most float64) float64 { return most * (2*random.Float64() - 1) }
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for range 12 {
			pole := random.IntN(9) - 4
			sin, cos := math.Sincos(float64(pole) * 5 * math.Pi / 180)
			scene, attitude := yard{ground: 1.2, wall: 7, pole: [3]float64{3 * cos, 3 * sin, 0.1}}, turned(within(25), within(15), 0)
			mount := &frame.Mount{Rotation: turned(within(180), within(8), within(4)).Mul(lookingAhead), Position: [3]float64{within(0.2), within(0.1), within(0.2)}}
			at := depthOf(scene, attitude, mount, nil).sectors(t, b, flying{attitude: &attitude}, Obstacles{})
			for i := -36; i < 36; i++ {
				want := wallIn(i, scene.wall)
				if i == pole {
					want = 2.9
				}
				if math.Abs(float64(i)) <= 4 && !(math.Abs(at(i)/want-1) < 0.02) || math.Abs(float64(i)) > 14 && !math.IsNaN(at(i)) {
					t.Errorf("with the pole in sector %d, sector %d is %.3f, want %.3f in view", pole, i, at(i), want)
				}
			}
		}
	})
}

func TestObstaclesGoClockwiseAllRound(t *testing.T) {
	for sector := 1; sector < frame.Sectors; sector += 7 {
		sin, cos := math.Sincos(float64(sector) * 5 * math.Pi / 180)
		mount := &frame.Mount{Rotation: turned(0, 0, float64(sector)*5+10).Mul(lookingAhead)}
		at := depthOf(yard{pole: [3]float64{2 * cos, 2 * sin, 0.08}}, frame.Identity(), mount, nil).sectors(t, pipeline.CPU, Obstacles{Level: true})
		if math.Abs(at(sector)-1.92) > 0.03 || !math.IsInf(at(sector-1), 1) || !math.IsInf(at(sector+1), 1) {
			t.Errorf("around sector %d are %g, %g and %g", sector, at(sector-1), at(sector), at(sector+1))
		}
	}
}

func TestObstaclesNeverCallTheUnknownClear(t *testing.T) {
	const none = -1 // unknown
	clear, level, dive, steep := math.Inf(1), frame.Identity(), turned(10, -20, 0), turned(0, -50, 0)
	random, field := rand.New(rand.NewPCG(5, 6)), yard{ground: 1.5}
	seen := func(s yard, attitude frame.Matrix, change func(x, y int, z float64) float64) ranging {
		return depthOf(s, attitude, &frame.Mount{Rotation: lookingAhead}, change)
	}
	spoilt := func(share, as float64) ranging {
		return seen(field, level, func(x, y int, z float64) float64 {
			if (x+y)%2 == 0 && random.Float64() < 2*share || share == 1 {
				return as
			}
			return z
		})
	}
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for name, c := range map[string]struct {
			ranging
			flying
			Obstacles
			ahead float64
		}{
			"an open field":            {seen(field, dive, nil), flying{attitude: &dive}, Obstacles{}, clear},
			"a wall out of range":      {seen(yard{wall: 9}, level, nil), flying{}, Obstacles{Level: true, MaxRange: 8}, clear},
			"low over known ground":    {seen(yard{ground: 0.4}, dive, nil), flying{&dive, 0.4}, Obstacles{}, clear},
			"a rover":                  {seen(yard{ground: 0.3}, level, nil), flying{}, Obstacles{Level: true, Height: new(0.3)}, clear},
			"low over unknown ground":  {seen(yard{ground: 0.4}, level, nil), flying{}, Obstacles{Level: true}, 0.54},
			"single near pixels":       {spoilt(0.05, 1), flying{}, Obstacles{Level: true}, clear},
			"half unknown":             {spoilt(0.5, math.NaN()), flying{}, Obstacles{Level: true}, none},
			"all unknown":              {spoilt(1, math.NaN()), flying{}, Obstacles{Level: true}, none},
			"all zero":                 {spoilt(1, 0), flying{}, Obstacles{Level: true}, none},
			"a covered lens":           {spoilt(1, 0.05), flying{}, Obstacles{Level: true}, none},
			"the horizon out of sight": {seen(field, steep, nil), flying{attitude: &steep}, Obstacles{}, none},
			"no attitude":              {seen(field, level, nil), flying{}, Obstacles{}, none},
			"no attitude, and a wall":  {seen(yard{wall: 5}, level, nil), flying{}, Obstacles{}, 5},
		} {
			at := c.sectors(t, b, c.flying, c.Obstacles)
			if got := at(0); got != c.ahead && !(math.Abs(got-c.ahead) < 0.05) && (c.ahead != none || !math.IsNaN(got)) {
				t.Errorf("%s: ahead is %g, want %g", name, got, c.ahead)
			}
			if math.IsInf(at(9), 1) && c.attitude == nil || !math.IsNaN(at(20)) {
				t.Errorf("%s: a sector half in view is %g, and one out of view %g", name, at(9), at(20))
			}
		}
	})
}

func TestObstaclesFromTheRawPicturesOfATiltedVehicle(t *testing.T) {
	cameras, attitude := newCrookedPair(frame.PlumbBob), turned(12, -10, 0)
	sin, cos := math.Sincos(10 * math.Pi / 180)
	photos, mount := cameras.photos(yard{ground: 1.3, wall: 6, pole: [3]float64{3 * cos, 3 * sin, 0.07}}, attitude)
	r := ranging{pictures: photos[:], view: frame.View{Mount: mount}}
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for _, files := range [][]string{cameras.ros(t), cameras.kalibr(t)} {
			at := r.sectors(t, b, Stereo{Disparities: 64, Calibration: files}, Depth{}, flying{attitude: &attitude}, Obstacles{})
			for i := -4; i <= 5; i++ {
				want := wallIn(i, 6)
				if i == 2 {
					want = 2.93
				}
				least := 0.9 * want // the nearest of many noisy points
				if i == 1 || i == 3 {
					least = 2.7 // the matcher's window widens the pole
				}
				if t.Logf("sector %d is %.3f, want %.3f", i, at(i), want); !(at(i) > least && at(i) < 1.02*want) {
					t.Fail()
				}
			}
		}
	})
}
