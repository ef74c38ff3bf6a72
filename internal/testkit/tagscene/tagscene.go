// Package tagscene renders printed tags as a camera sees them. Its geometry shares no code with the
// stages that it tests. Only tests import it.
package tagscene

import (
	"image"
	"math"
	"slices"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/apriltag"
	"github.com/eglpipe/eglpipe/internal/testkit"
)

const ink, paper = 30, 220

// Need skips the test if there is no libapriltag.
func Need(t testing.TB) {
	t.Helper()
	if err := apriltag.Load(); err != nil {
		testkit.Skip(t, "tool", err.Error())
	}
}

// Tag is printed upright on an endless sheet.
type Tag struct {
	cells     *image.Gray
	left, top float64
	perMetre  float64 // cells
}

// Print returns a tag whose centre is x metres right and y down on the sheet.
func Print(t testing.TB, family string, id int, size, x, y float64) Tag {
	t.Helper()
	Need(t)
	f := apriltag.Families[slices.IndexFunc(apriltag.Families, func(f apriltag.Family) bool { return f.Name == family })]
	cells, err := apriltag.Draw(f, id)
	if err != nil {
		t.Fatal(err)
	}
	half := size * float64(f.Width) / float64(f.Edge) / 2
	return Tag{cells, x - half, y - half, float64(f.Edge) / size}
}

// Camera has a ray for the corner of every pixel.
type Camera struct {
	size image.Point
	rays [][3]float64
}

// NewCamera takes a lens with up to two radial coefficients, and two tangential ones unless it is a fisheye.
func NewCamera(c *frame.Camera) *Camera {
	camera := &Camera{size: c.Size}
	for row := range c.Size.Y + 1 {
		for column := range c.Size.X + 1 {
			u, v := (float64(column)-0.5-c.K[0][2])/c.K[0][0], (float64(row)-0.5-c.K[1][2])/c.K[1][1]
			x, y, z := u, v, 1.0
			for range 20 {
				r2 := x*x + y*y
				radial := 1 + c.D[0]*r2 + c.D[1]*r2*r2
				x, y = (u-2*c.D[2]*x*y-c.D[3]*(r2+2*x*x))/radial, (v-c.D[2]*(r2+2*y*y)-2*c.D[3]*x*y)/radial
			}
			if angle := math.Hypot(x, y); c.Lens == frame.Fisheye && angle > 0 {
				x, y, z = x*math.Sin(angle)/angle, y*math.Sin(angle)/angle, math.Cos(angle)
			}
			camera.rays = append(camera.rays, [3]float64{x, y, z})
		}
	}
	return camera
}

// Render shows a sheet whose origin lies at a position in the camera's axes, to which a rotation
// takes the sheet's. Later tags cover earlier ones. It shares nothing, and the race detector would
// make it several times slower.
//
//go:norace
func (c *Camera) Render(rotation frame.Matrix, position [3]float64, tags ...Tag) *image.Gray {
	type spot struct {
		x, y  float64
		cell  int
		level uint8
	}
	back := rotation.Transposed()
	origin := back.Apply(position)
	spots := make([]spot, len(c.rays))
	for i, ray := range c.rays {
		s := spot{x: 1e6} // the sky is blank
		ray = [3]float64{
			back[0][0]*ray[0] + back[0][1]*ray[1] + back[0][2]*ray[2],
			back[1][0]*ray[0] + back[1][1]*ray[1] + back[1][2]*ray[2],
			back[2][0]*ray[0] + back[2][1]*ray[1] + back[2][2]*ray[2],
		}
		if ray[2]*origin[2] > 0 {
			s.x, s.y = ray[0]*origin[2]/ray[2]-origin[0], ray[1]*origin[2]/ray[2]-origin[1]
		}
		s.cell, s.level = look(tags, s.x, s.y)
		spots[i] = s
	}
	picture := image.NewGray(image.Rectangle{Max: c.size})
	for i := range picture.Pix {
		above := i + i/c.size.X
		p, q, r, s := &spots[above], &spots[above+1], &spots[above+c.size.X+1], &spots[above+c.size.X+2]
		if picture.Pix[i] = p.level; p.cell == q.cell && p.cell == r.cell && p.cell == s.cell {
			continue
		}
		const samples = 34 // a Fibonacci lattice, in which no two share a row or a column
		sum := 0
		for n := range samples {
			a, b := (float64(n)+0.5)/samples, (float64(n*21%samples)+0.5)/samples
			_, level := look(tags, (1-b)*(p.x+a*(q.x-p.x))+b*(r.x+a*(s.x-r.x)), (1-b)*(p.y+a*(q.y-p.y))+b*(r.y+a*(s.y-r.y)))
			sum += int(level)
		}
		picture.Pix[i] = uint8((sum + samples/2) / samples)
	}
	return picture
}

// look returns a number for the cell at a point of the sheet, and its brightness.
//
//go:norace
func look(tags []Tag, x, y float64) (int, uint8) {
	for i := len(tags) - 1; i >= 0; i-- {
		t := &tags[i]
		width := t.cells.Stride
		if u, v := (x-t.left)*t.perMetre, (y-t.top)*t.perMetre; u >= 0 && v >= 0 && u < float64(width) && v < float64(width) {
			cell := int(v)*width + int(u)
			if t.cells.Pix[cell] == 0 {
				return i<<8 + cell, ink
			}
			return i<<8 + cell, paper
		}
	}
	return -1, paper
}

// Turn is the right-handed rotation about the axis 0, 1 or 2.
func Turn(axis int, radians float64) frame.Matrix {
	s, c := math.Sincos(radians)
	return [...]frame.Matrix{{{1, 0, 0}, {0, c, -s}, {0, s, c}}, {{c, 0, s}, {0, 1, 0}, {-s, 0, c}}, {{c, -s, 0}, {s, c, 0}, {0, 0, 1}}}[axis]
}
