package cuda

import "math"

// flowPair is a point of the [flowPlane] in two frames.
type flowPair struct {
	from, to complex128
	trust    float64
	miss     float64 // the square of its distance from the fit
}

// flowFit finds the homography that most pairs follow, which is how flat ground moves. A plain
// mean would take a turn or a climb for a shift wherever the texture is lopsided, and overstate
// a tilt, which moves the rim of a wide lens further than its centre.
type flowFit struct{ pairs []flowPair }

const (
	flowTerms      = 8 // two of perspective, two for each axis's slopes, and the move of 0
	flowLeastPairs = 6
)

func squared(z complex128) float64 { return real(z)*real(z) + imag(z)*imag(z) }

// solve returns the move of 0, and the number of pairs that agree, less if they pin it down badly.
func (f *flowFit) solve(pixel float64) (move complex128, support float64) {
	if len(f.pairs) < flowLeastPairs {
		return 0, 0
	}
	move = f.guess(pixel)
	var variance float64
	agree := 0
	for round, before := 0, -1; round < 8 && agree != before; round++ {
		// Ground that is not flat strays by a share of the move.
		tolerance := pixel + 0.03*math.Sqrt(squared(move))
		before = agree
		if move, variance, agree = f.refine(tolerance*tolerance, squared(move)+pixel*pixel, pixel); agree < flowLeastPairs {
			return 0, 0
		}
	}
	if 3*agree < len(f.pairs) {
		return 0, 0
	}
	const halving = 0.5 // the standard error, in pixels, that halves the support
	return move, float64(agree) / (1 + variance/(halving*halving*pixel*pixel))
}

// guess tries shifts with a turn and a zoom, each through two pairs, and leaves the misses of the best.
func (f *flowFit) guess(pixel float64) (move complex128) {
	const tries = 32
	var turn complex128
	best, n := math.Inf(1), len(f.pairs)
	for try := 0; try < tries && best > 0.1*float64(n)*pixel*pixel; try++ {
		i := try * n / tries
		a, b := &f.pairs[i], &f.pairs[(i+1+(try*7+13)%tries*(n-1)/tries)%n]
		t := (b.to - a.to) / (b.from - a.from)
		m, cost := a.to-t*a.from, 0.0
		for k := 0; k < n && cost < best; k++ {
			cost += min(squared(t*f.pairs[k].from+m-f.pairs[k].to), pixel*pixel)
		}
		if cost < best {
			best, turn, move = cost, t, m
		}
	}
	for i := range f.pairs {
		p := &f.pairs[i]
		p.miss = squared(turn*p.from + move - p.to)
	}
	return move
}

// refine is one round of least squares with Tukey's weights, which end at a miss of limit. Perspective
// is expected to be about as large as the move, and that steadies a fit to points in one corner.
func (f *flowFit) refine(limit, perspective, pixel float64) (move complex128, variance float64, agree int) {
	var m [flowTerms][flowTerms + 1]float64
	for i := range f.pairs {
		p := &f.pairs[i]
		if !(p.miss < limit) {
			continue
		}
		w := p.trust * (1 - p.miss/limit) * (1 - p.miss/limit)
		x, y := real(p.from), imag(p.from)
		for axis, to := range [...]float64{real(p.to), imag(p.to)} {
			at := [...]int{0, 1, 2 + 2*axis, 3 + 2*axis, 6 + axis, flowTerms}
			row := [...]float64{x * to, y * to, x, y, 1, to - [...]float64{x, y}[axis]}
			for j := range 5 {
				sums, v := &m[at[j]], w*row[j]
				for k := j; k < len(row); k++ {
					sums[at[k]] += v * row[k]
				}
			}
		}
	}
	const slopes = 0.1                 // the expected turn or zoom
	noise := 0.1 * 0.1 * pixel * pixel // the variance of a pair whose trust is 1
	for i, expected := range [...]float64{perspective, perspective, slopes * slopes, slopes * slopes, slopes * slopes, slopes * slopes} {
		m[i][i] += noise / expected
	}
	h := eliminate(&m)
	var misses float64
	for i := range f.pairs {
		p := &f.pairs[i]
		x, y := real(p.from), imag(p.from)
		tilt := h[0]*x + h[1]*y
		p.miss = squared(p.from - p.to + complex(tilt*real(p.to)+h[2]*x+h[3]*y+h[6], tilt*imag(p.to)+h[4]*x+h[5]*y+h[7]))
		if p.miss < limit {
			agree, misses = agree+1, misses+p.trust*p.miss
		}
	}
	// The last two pivots say how well the move is known, whatever the other terms are.
	variance = misses / float64(max(2*agree-flowTerms, 1)) * (1/m[6][6] + 1/m[7][7])
	return complex(h[6], h[7]), variance, agree
}

// eliminate solves symmetric equations from their upper triangle, and leaves the pivots on its diagonal.
func eliminate(m *[flowTerms][flowTerms + 1]float64) (x [flowTerms]float64) {
	for i := range flowTerms {
		for j := i + 1; j < flowTerms; j++ {
			for k, share := j, m[i][j]/m[i][i]; k <= flowTerms; k++ {
				m[j][k] -= share * m[i][k]
			}
		}
	}
	for i := flowTerms - 1; i >= 0; i-- {
		x[i] = m[i][flowTerms]
		for j := i + 1; j < flowTerms; j++ {
			x[i] -= m[i][j] * x[j]
		}
		x[i] /= m[i][i]
	}
	return x
}
