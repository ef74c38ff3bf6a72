package cuda

import (
	"image"
	"math"

	"github.com/eglpipe/eglpipe/frame"
)

type tap struct {
	index  int
	weight float64
}

// taps lists what pixel i of to pixels takes from a row of from pixels.
func taps(filter Filter, i, from, to int) []tap {
	scale := float64(from) / float64(to)
	centre := (float64(i)+0.5)*scale - 0.5
	left, t := int(math.Floor(centre)), centre-math.Floor(centre)
	switch filter {
	case Nearest:
		return []tap{{(2*i + 1) * from / (2 * to), 1}}
	case Bilinear:
		return []tap{{left, 1 - t}, {left + 1, t}}
	case Bicubic:
		const a = -0.75
		s := 1 - t
		return []tap{{left - 1, a * t * s * s}, {left, 1 - (a+3)*t*t + (a+2)*t*t*t}, {left + 1, 1 - (a+3)*s*s + (a+2)*s*s*s}, {left + 2, a * s * t * t}}
	default:
		var all []tap
		start, end := float64(i)*scale, float64(i+1)*scale
		for k := math.Floor(start); k < end; k++ {
			all = append(all, tap{int(k), (min(k+1, end) - max(k, start)) / scale})
		}
		return all
	}
}

func blend(across, down []tap, at func(x, y int) rgba) (sum rgba) {
	for _, y := range down {
		for _, x := range across {
			for i, v := range at(x.index, y.index) {
				sum[i] += v * x.weight * y.weight
			}
		}
	}
	return sum
}

func centred(shape, room image.Point) image.Rectangle {
	scale := min(float64(room.X)/float64(shape.X), float64(room.Y)/float64(shape.Y))
	side := func(n int) int { return max(int(math.Round(float64(n)*scale+1e-9)), 1) }
	w, h := side(shape.X), side(shape.Y)
	return image.Rect(0, 0, w, h).Add(image.Pt((room.X-w)/2, (room.Y-h)/2))
}

func (c canvas) resize(r Resize) canvas {
	from, to := image.Rectangle{Max: c.size}, image.Rectangle{Max: r.Size}
	if r.Fit == Letterbox {
		to = centred(c.size, r.Size)
	}
	if r.Fit == CropToFit {
		from = centred(r.Size, c.size)
	}
	return paint(r.Size, func(x, y int) rgba {
		if !image.Pt(x, y).In(to) {
			return black
		}
		across, down := taps(r.Filter, x-to.Min.X, from.Dx(), to.Dx()), taps(r.Filter, y-to.Min.Y, from.Dy(), to.Dy())
		return blend(across, down, func(x, y int) rgba {
			return c.at(from.Min.X+min(max(x, 0), from.Dx()-1), from.Min.Y+min(max(y, 0), from.Dy()-1))
		})
	})
}

// distort finds where the raw camera sees a pixel of its undistorted frame.
func distort(raw *frame.Camera, x, y float64) (float64, float64) {
	k, r := raw.K, frame.Identity()
	if raw.Rectified != nil {
		k, r = raw.Rectified.K, raw.Rectified.R
	}
	v := (y - k[1][2]) / k[1][1]
	u := (x - k[0][2] - k[0][1]*v) / k[0][0]
	back := func(i int) float64 { return r[0][i]*u + r[1][i]*v + r[2][i] }
	u, v, z := back(0), back(1), back(2)
	d := raw.D
	switch {
	case raw.Lens == frame.Fisheye:
		theta, around := math.Atan2(math.Hypot(u, v), z), math.Atan2(v, u)
		bent := theta + d[0]*theta*theta*theta + d[1]*math.Pow(theta, 5) + d[2]*math.Pow(theta, 7) + d[3]*math.Pow(theta, 9)
		u, v = bent*math.Cos(around), bent*math.Sin(around)
	case z <= 0:
		return -9, -9
	default:
		u, v = u/z, v/z
		s := u*u + v*v
		radial := (1 + d[0]*s + d[1]*s*s + d[4]*s*s*s) / (1 + d[5]*s + d[6]*s*s + d[7]*s*s*s)
		u, v = u*radial+2*d[2]*u*v+d[3]*(s+2*u*u), v*radial+d[2]*(s+2*v*v)+2*d[3]*u*v
	}
	return raw.K[0][0]*u + raw.K[0][1]*v + raw.K[0][2], raw.K[1][1]*v + raw.K[1][2]
}

func (c canvas) undistort(raw *frame.Camera) canvas {
	pair := func(v float64) []tap {
		v = min(max(v, -9), 1e6)
		left := math.Floor(v)
		return []tap{{int(left), 1 - (v - left)}, {int(left) + 1, v - left}}
	}
	return paint(c.size, func(x, y int) rgba {
		u, v := distort(raw, float64(x), float64(y))
		return blend(pair(u), pair(v), func(x, y int) rgba {
			if !image.Pt(x, y).In(image.Rectangle{Max: c.size}) {
				return black
			}
			return c.at(x, y)
		})
	})
}

// lens returns a camera that is turned by yaw radians, and whose wider rectified view shows
// black borders.
func lens(model frame.Lens, size image.Point, yaw float64) *frame.Camera {
	w, h := float64(size.X), float64(size.Y)
	f := 0.6 * max(w, h)
	sin, cos := math.Sincos(yaw)
	return &frame.Camera{
		Size: size, Lens: model, R: frame.Identity(),
		K: frame.Matrix{{f, 0, 0.48 * w}, {0, 1.02 * f, 0.51 * h}, {0, 0, 1}},
		D: [...][8]float64{
			frame.PlumbBob: {-0.28, 0.07, 0.002, -0.003, 0.01},
			frame.Rational: {2.4, 1.7, -0.001, 0.002, 0.11, 2.6, 2.5, 0.5},
			frame.Fisheye:  {0.04, -0.017, 0.016, -0.0048},
		}[model],
		Rectified: &frame.Camera{
			Size: size,
			K:    frame.Matrix{{0.6 * f, 0, w / 2}, {0, 0.6 * f, h / 2}, {0, 0, 1}},
			R:    frame.Matrix{{cos, 0, sin}, {0, 1, 0}, {-sin, 0, cos}},
		},
	}
}
