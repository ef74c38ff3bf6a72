package ops

import (
	"math"
	"math/bits"
)

// Window is what a [Filter] makes of the pixels within a radius, which is from 1 to [MaxRadius].
// Beyond the plane's edge it sees what OpenCV's function does by default.
type Window struct {
	module  string
	samples Samples
	near    string // how the names of its kernels for a small radius start, if it has any
	args    filterArgs
}

func newWindow(module string, s Samples, radius int) Window {
	return Window{module, s, module, filterArgs{radius: int32(radius)}}
}

// Box is the mean, rounded to the nearest level.
func Box(s Samples, radius int) Window {
	w, area := newWindow("blur", s, radius), uint64(2*radius+1)*uint64(2*radius+1)
	a := &w.args
	for d := range radius + 1 {
		a.taps[d] = 1
	}
	// A reciprocal with 32 significant bits, rounded up, divides any sum below 2^31 exactly.
	a.mirror, a.bias, a.shift = 1, uint32(area/2), uint32(31+bits.Len64(area))
	a.multiplier, a.fold = uint32(1<<a.shift/area+1), uint32((1<<24+area/2)/area)
	return w
}

// Gaussian has OpenCV's weights, which have as many bits as a sample. A sigma of 0 follows the radius.
func Gaussian(s Samples, radius int, sigma float64) Window {
	w, one := newWindow("blur", s, radius), uint32(1)<<(8*s.Bytes)
	a := &w.args
	a.mirror, a.shift, a.multiplier, a.fold = 1, uint32(16*s.Bytes), 1, 256
	a.bias, a.taps[0] = 1<<(a.shift-1), one
	// Each weight's rounding error goes to the next one in, and the centre makes up the total.
	weights, carried := bell(radius, sigma), 0.0
	for d := radius; d > 0; d-- {
		exact := weights[d]*float64(one) + carried
		rounded := math.RoundToEven(exact)
		a.taps[d], carried = uint32(max(rounded, 0)), exact-rounded
		a.taps[0] -= 2 * a.taps[d]
	}
	return w
}

// bell returns weights by distance from the centre, which add up to 1 over both sides.
func bell(radius int, sigma float64) []float64 {
	var weights []float64
	if sigma == 0 && radius <= 4 {
		weights = [][]float64{1: {2, 1}, 2: {6, 4, 1}, 3: {18, 14, 7, 2}, 4: {60, 51, 30, 13, 4}}[radius]
	} else {
		if sigma == 0 {
			sigma = 0.3*float64(radius) + 0.5
		}
		for d := range radius + 1 {
			z := float64(d) / sigma
			weights = append(weights, math.Exp(-z*z/2))
		}
	}
	total := -weights[0]
	for _, v := range weights {
		total += 2 * v
	}
	for d := range weights {
		weights[d] /= total
	}
	return weights
}

// Median takes a radius up to [MaxMedianRadius].
func Median(s Samples, radius int) Window { return newWindow("median", s, radius) }

// Extreme is the least or the greatest sample under a shape. reach says how far the shape's
// columns go up and down, from the centre outwards. It starts at the radius and never grows.
func Extreme(s Samples, reach []int, greatest bool) Window {
	w := newWindow("morphology", s, len(reach)-1)
	for d, rows := range reach {
		w.args.taps[d] = uint32(rows)
	}
	if greatest {
		w.args.flip = math.MaxUint32
	}
	return w
}

// Sobel is the size of one channel's gradient along the chosen axes, times scale, in 8 bits.
func Sobel(sampleBytes int, alongX, alongY bool, scale float64) Window {
	w := newWindow("sobel", Samples{1, sampleBytes}, 1)
	w.near, w.args.mirror, w.args.scale = "sobel_", 1, float32(scale)
	if alongX {
		w.near, w.args.gainX = w.near+"x", 1
	}
	if alongY {
		w.near, w.args.gainY = w.near+"y", 1
	}
	if sampleBytes != 1 {
		w.near = ""
	}
	return w
}
