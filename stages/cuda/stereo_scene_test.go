package cuda

import (
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// yard is a scene of known geometry, in level axes from a vehicle's origin: ahead, right and down.
// A part whose number is 0 is not there.
type yard struct {
	ground, wall float64    // how far down, and how far ahead
	pole         [3]float64 // ahead, right and radius
}

// hit returns how many rays long the way to the first surface is.
func (s yard) hit(eye, ray [3]float64) float64 {
	first := math.Inf(1)
	for axis, at := range [3]float64{0: s.wall, 2: s.ground} {
		if t := (at - eye[axis]) / ray[axis]; at != 0 && t > 0 {
			first = min(first, t)
		}
	}
	x, y, flat := s.pole[0]-eye[0], s.pole[1]-eye[1], ray[0]*ray[0]+ray[1]*ray[1]
	along := (x*ray[0] + y*ray[1]) / flat
	if room := along*along - (x*x+y*y-s.pole[2]*s.pole[2])/flat; s.pole[2] > 0 && along > 0 && room > 0 {
		first = min(first, along-math.Sqrt(room))
	}
	return first
}

// mottle is a smooth random brightness from 0 to 1, which changes over a length of 1.
func mottle(x, y float64) (v float64) {
	i, j := math.Floor(x), math.Floor(y)
	for corner := range 4 {
		dx, dy := float64(corner&1), float64(corner>>1)
		h := uint32(int32(i+dx))*0x9e3779b1 ^ uint32(int32(j+dy))*0x85ebca77
		h = (h ^ h>>15) * 0x2c1b3c6d
		v += float64((h^h>>13)*0x297a2d39>>24) / 255 * (1 - math.Abs(x-i-dx)) * (1 - math.Abs(y-j-dy))
	}
	return v
}

func grayPicture(size image.Point, at func(x, y float64) float64) rig.Picture {
	p := rig.NewPicture(frame.Format{Pixel: frame.Gray8, Size: size})
	for i := range p.Planes[0] {
		p.Planes[0][i] = byte(20.5 + 215*at(float64(i%size.X), float64(i/size.X)))
	}
	return p
}

func floatPicture(size image.Point, at func(x, y int) float64) rig.Picture {
	p := rig.NewPicture(frame.Floats(size))
	for i := range size.X * size.Y {
		binary.LittleEndian.PutUint32(p.Planes[0][4*i:], math.Float32bits(float32(at(i%size.X, i/size.X))))
	}
	return p
}

// photo paints the scene from the origin, so that its grain is a few pixels at any distance. The pole is darker.
func (s yard) photo(c *frame.Camera, toLevel frame.Matrix, eye [3]float64) rig.Picture {
	return grayPicture(c.Size, func(x, y float64) float64 {
		ray, _ := c.Ray(x, y)
		ray = toLevel.Apply(ray)
		t := min(s.hit(eye, ray), 1e6)
		u, v := (eye[1]+t*ray[1])/(eye[0]+t*ray[0]), (eye[2]+t*ray[2])/(eye[0]+t*ray[0])
		shade := 0.6*mottle(67*u, 67*v) + 0.4*mottle(29*u, 29*v)
		if t == (yard{pole: s.pole}).hit(eye, ray) {
			return shade / 3
		}
		return shade
	})
}

// turned is a roll, then a pitch, then a yaw, in degrees about x, y and z.
func turned(roll, pitch, yaw float64) frame.Matrix {
	sr, cr := math.Sincos(roll * math.Pi / 180)
	sp, cp := math.Sincos(pitch * math.Pi / 180)
	sy, cy := math.Sincos(yaw * math.Pi / 180)
	return frame.Matrix{{cy, -sy, 0}, {sy, cy, 0}, {0, 0, 1}}.Mul(frame.Matrix{{cp, 0, sp}, {0, 1, 0}, {-sp, 0, cp}}).Mul(frame.Matrix{{1, 0, 0}, {0, cr, -sr}, {0, sr, cr}})
}

var lookingAhead = frame.Matrix{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}

// crookedPair is two unlike cameras on a bar along x, each turned a little from the bar's axes.
type crookedPair struct {
	cameras [2]*frame.Camera
	toBar   [2]frame.Matrix
}

const barLength = 0.3

func newCrookedPair(model frame.Lens) crookedPair {
	size, d := image.Pt(256, 160), [2][8]float64{{-0.2, 0.05, 0.002, -0.001}, {-0.17, 0.03, -0.001, 0.002}}
	return crookedPair{
		cameras: [2]*frame.Camera{
			{Size: size, K: frame.Matrix{{200, 0, 125}, {0, 202, 82}, {0, 0, 1}}, Lens: model, D: d[0], R: frame.Identity()},
			{Size: size, K: frame.Matrix{{207, 0, 131}, {0, 206, 76}, {0, 0, 1}}, Lens: model, D: d[1], R: frame.Identity()},
		},
		toBar: [2]frame.Matrix{turned(1, -3, 2), turned(-1.5, 2, -1)},
	}
}

// photos has the left camera at the origin. It also returns that one's mount.
func (p crookedPair) photos(s yard, attitude frame.Matrix) (both [2]rig.Picture, _ *frame.Mount) {
	bar := attitude.Mul(lookingAhead)
	for i := range both {
		both[i] = s.photo(p.cameras[i], bar.Mul(p.toBar[i]), bar.Apply([3]float64{barLength * float64(i)}))
	}
	return both, &frame.Mount{Rotation: lookingAhead.Mul(p.toBar[0])}
}

func saved(t testing.TB, format string, values ...any) string {
	path := filepath.Join(t.TempDir(), "calibration.yaml")
	for i, v := range values {
		values[i] = strings.ReplaceAll(fmt.Sprint(v), " ", ", ")
	}
	if err := os.WriteFile(path, fmt.Appendf(nil, format, values...), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// ros has principal points 4 pixels apart, and a view wide enough for black borders.
func (p crookedPair) ros(t testing.TB) (paths []string) {
	const focal = 180
	for i, c := range p.cameras {
		projection := [][]float64{{focal, 0, 128 - 4*float64(i), -focal * barLength * float64(i)}, {0, focal, 80, 0}, {0, 0, 1, 0}}
		paths = append(paths, saved(t, "image_width: %v\nimage_height: %v\ncamera_matrix: %v\ndistortion_model: %v\ndistortion_coefficients: %v\nrectification_matrix: %v\nprojection_matrix: %v\n",
			c.Size.X, c.Size.Y, c.K, c.Lens, c.D[:4], p.toBar[i], projection))
	}
	return paths
}

func (p crookedPair) kalibr(t testing.TB) []string {
	const camera = "  resolution: %v\n  intrinsics: %v\n  distortion_model: %v\n  distortion_coeffs: %v\n"
	var values []any
	for _, c := range p.cameras {
		values = append(values, []int{c.Size.X, c.Size.Y}, []float64{c.K[0][0], c.K[1][1], c.K[0][2], c.K[1][2]}, c.Lens, c.D[:4])
	}
	fromBar := p.toBar[1].Transposed()
	r, s := fromBar.Mul(p.toBar[0]), fromBar.Apply([3]float64{-barLength})
	motion := [][]float64{append(r[0][:], s[0]), append(r[1][:], s[1]), append(r[2][:], s[2]), {0, 0, 0, 1}}
	return []string{saved(t, "cam0:\n"+camera+"cam1:\n"+camera+"  T_cn_cnm1: %v\n", append(values, motion)...)}
}

func beside(both [2]rig.Picture) rig.Picture {
	f := both[0].Format
	f.Size.X *= 2
	whole := rig.NewPicture(f)
	for y := range f.Size.Y {
		row := whole.Frame().Row(0, y)
		copy(row[copy(row, both[0].Frame().Row(0, y)):], both[1].Frame().Row(0, y))
	}
	return whole
}

// flying is a stage that tells the vehicle's state at each frame's capture.
type flying struct {
	attitude *frame.Matrix
	height   float64
}

func (flying) Spec() pipeline.Spec { return pipeline.Spec{Type: "flying"} }

func (f flying) Plan([]pipeline.Feed, *pipeline.Machine) (pipeline.Contract, error) {
	return pipeline.Contract{Access: pipeline.Untouched, Passes: true, Work: pipeline.WorkerFunc(func(_ context.Context, _ []*frame.Frame, out *frame.Frame) error {
		if out.Vehicle = (frame.VehicleState{Height: f.height, HasHeight: f.height != 0}); f.attitude != nil {
			out.Vehicle.Attitude, out.Vehicle.HasAttitude = turned(0, 0, 130).Mul(*f.attitude).Quaternion(), true
		}
		return nil
	})}, nil
}

// ranging is pictures that all go into the first of a row of stages.
type ranging struct {
	backend  pipeline.Backend
	memory   frame.Memory
	view     frame.View
	pictures []rig.Picture
	stages   []pipeline.Stage
}

// ranged is the last frame that comes out.
type ranged struct {
	rig.Picture
	view      *frame.View
	obstacles frame.Obstacles
}

// try runs two frames, so that anything that the first leaves behind shows.
func (r ranging) try(t testing.TB) (got ranged, err error) {
	g := &pipeline.Graph{Backend: r.backend}
	var from []pipeline.Input
	for i, p := range r.pictures {
		source := rig.Source{Pictures: []rig.Picture{rig.Noise(p.Format, 7), p}, View: r.view}
		if p.Format.IsFloats() {
			source.Pictures[0] = floatPicture(p.Format.Size, func(x, _ int) float64 { return float64(1 + x/16*3) })
		}
		from = append(from, g.Add([]string{"left", "right"}[i], source).In(r.memory))
	}
	for i, s := range r.stages {
		from = []pipeline.Input{g.Add(fmt.Sprint("stage", i), s, from...)}
	}
	g.Add("sink", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		got = ranged{rig.Snapshot(f), f.View, f.Results.Obstacles}
		return nil
	}), from...)
	err = g.Run(t.Context())
	return got, err
}

func (r ranging) run(t testing.TB) ranged {
	t.Helper()
	got, err := r.try(t)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func rowOf(stages ...pipeline.Stage) []pipeline.Stage { return stages }
