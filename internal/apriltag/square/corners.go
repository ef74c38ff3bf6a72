package square

import (
	"image"
	"math"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/vector"
)

// Finder measures the squares of one family in one camera's pictures.
type Finder struct {
	Camera      *frame.Camera
	Cells       int  // along a side. There is one cell of even colour on either hand of it.
	LightInside bool // else the light one is outside
}

// Corners returns the rays to a square's corners, from their rough pixels. A lens bends the sides,
// so straight lines in the picture miss the corners; here each side is a plane through the camera.
// It reports false if the lens does not reach a corner.
func (f Finder) Corners(picture *image.Gray, rough [4][2]float64) (rays [4]vector.V, ok bool) {
	for i, p := range rough {
		if rays[i], ok = f.Camera.Ray(p[0], p[1]); !ok {
			return rays, false
		}
	}
	for _, reach := range [...]float64{8, 3, 3} { // pixels
		var sides [4]vector.V
		centre := f.Pixel(Centre(rays))
		for i := range sides {
			sides[i] = f.side(picture, rays[i], rays[(i+1)%4], centre, reach)
		}
		var next [4]vector.V
		for i := range next {
			next[i] = meet(sides[(i+3)%4], sides[i], rays[i])
			if !(vector.Angle(next[i], rays[i]) < Span(rays)/float64(f.Cells)) {
				return rays, true // it has followed something else
			}
		}
		rays = next
	}
	return rays, true
}

// Pixel returns where a ray in the physical camera's axes is seen.
func (f Finder) Pixel(ray vector.V) [2]float64 {
	x, y := f.Camera.Project(f.Camera.R.Apply(ray))
	return [2]float64{x, y}
}

// side returns the normal of the plane that holds the edge near the one from a to b.
func (f Finder) side(picture *image.Gray, a, b vector.V, centre [2]float64, reach float64) vector.V {
	const samples = 24
	normal, middle := vector.Unit(vector.Cross(a, b)), vector.Unit(vector.Along(a, 1, b))
	ahead, chord := vector.Cross(normal, middle), vector.Along(b, -1, a)
	var n, s, h, ss, sh float64 // for a line through the edge's heights h over the plane, at places s
	for i := range samples {
		share := 0.1 + 0.8*float64(i)/(samples-1) // blur rounds the corners
		p, q := f.Pixel(vector.Along(a, share, chord)), f.Pixel(vector.Along(a, share+0.01, chord))
		length := math.Hypot(q[0]-p[0], q[1]-p[1])
		out := [2]float64{(q[1] - p[1]) / length, (p[0] - q[0]) / length}
		depth := (p[0]-centre[0])*out[0] + (p[1]-centre[1])*out[1]
		if depth < 0 != f.LightInside {
			out = [2]float64{-out[0], -out[1]}
		}
		halfCell := math.Abs(depth) / float64(f.Cells)
		shift, weight := rise(picture, p, out, min(max(halfCell, 1), reach))
		if weight == 0 {
			continue
		}
		if ray, ok := f.Camera.Ray(p[0]+shift*out[0], p[1]+shift*out[1]); ok {
			place, height := vector.Dot(ray, ahead)/vector.Dot(ray, middle), vector.Dot(ray, normal)/vector.Dot(ray, middle)
			n, s, h, ss, sh = n+weight, s+weight*place, h+weight*height, ss+weight*place*place, sh+weight*place*height
		}
	}
	// With too little of the edge in sight, the slope would be a guess.
	spread := n*ss - s*s
	if spread <= n*n*vector.Dot(chord, chord)/100 {
		return normal
	}
	slope := (n*sh - s*h) / spread
	return vector.Along(vector.Along(normal, -slope, ahead), -(h-slope*s)/n, middle)
}

// rise returns how far from p, along a direction, the picture goes from dark to light: the centroid
// of its slope within reach. The weight is 0 if it does not.
func rise(picture *image.Gray, p, direction [2]float64, reach float64) (shift, weight float64) {
	const steps = 12
	var last, total, moment float64
	for i := range steps + 1 {
		at := reach * (2*float64(i)/steps - 1)
		level, ok := levelAt(picture, p[0]+at*direction[0], p[1]+at*direction[1])
		if !ok {
			return 0, 0
		}
		if step := level - last; i > 0 && step > 0 {
			total, moment = total+step, moment+step*(at-reach/steps)
		}
		last = level
	}
	if total == 0 {
		return 0, 0
	}
	return moment / total, total * total
}

func levelAt(picture *image.Gray, x, y float64) (float64, bool) {
	if !(x >= 0 && y >= 0 && x < float64(picture.Rect.Dx()-1) && y < float64(picture.Rect.Dy()-1)) {
		return 0, false
	}
	column, row := int(x), int(y)
	upper, lower := picture.Pix[row*picture.Stride+column:], picture.Pix[(row+1)*picture.Stride+column:]
	x, y = x-float64(column), y-float64(row)
	return (1-y)*((1-x)*float64(upper[0])+x*float64(upper[1])) + y*((1-x)*float64(lower[0])+x*float64(lower[1])), true
}
