package sampler

import (
	"image"
	"math"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// then joins m to the map of the next stage, which reads the frame between them.
func (m Map) then(next Map, between image.Rectangle) (Map, bool) {
	switch {
	case next.filter == Copy:
		return m, true
	case m.filter == Copy:
		return next, true
	case m.move != nil && next.move != nil:
		return Move(m.move.Mul(*next.move), next.window.Size()), true
	case m.filter == Area || next.filter == Area:
		return Map{}, false
	case next.crops():
		return m.cropped(next.taps)
	case m.crops() && len(next.warps) == 0:
		next.x, next.y, next.taps = next.x.plus(m.x.offset), next.y.plus(m.y.offset), next.taps.Add(m.taps.Min)
		return next, true
	case m.filter != Bilinear || next.filter != Bilinear, m.window != between,
		m.shrinks() && (next.shrinks() || next.enlarges()):
		return Map{}, false
	}
	seam := len(next.warps)
	next.taps, next.move, next.warps = m.taps, nil, slices.Concat(next.warps, m.warps)
	x, y := next.axesBefore(seam)
	*x, *y = m.x.after(*x), m.y.after(*y)
	if seam > 0 && seam < len(next.warps) {
		next.absorbSquare(seam)
	}
	return next, len(next.warps) < 2 || len(next.warps) == 2 && next.warps[0].step.Lens == nil
}

func (m Map) crops() bool { return m.move != nil && len(m.warps) == 0 }

// cropped returns the map of a part of the target.
func (m Map) cropped(part image.Rectangle) (Map, bool) {
	m.x.offset += m.x.scale * float64(part.Min.X)
	m.y.offset += m.y.scale * float64(part.Min.Y)
	m.window = m.window.Intersect(part).Sub(part.Min)
	return m, !m.window.Empty()
}

// axesBefore returns those that lead to a warp, or past the last one to the source.
func (m *Map) axesBefore(warp int) (x, y *axis) {
	if warp == 0 {
		return &m.x, &m.y
	}
	return &m.warps[warp-1].x, &m.warps[warp-1].y
}

// absorbSquare makes one of a warp and the one before it, if either is square.
func (m *Map) absorbSquare(at int) {
	first, second := m.warps[at-1], m.warps[at]
	switch {
	case first.square:
		// Its axes act before the turn instead of after, and the turn joins the next matrix.
		turn, rest := splitTurn(first.step.Matrix)
		back, _ := turn.Inverse()
		ax, ay := turned(back, first.x.from(rest[0]), first.y.from(rest[1]))
		x, y := m.axesBefore(at - 1)
		*x, *y = ax.after(*x), ay.after(*y)
		second.step.Matrix = second.step.Matrix.Mul(turn)
		m.warps[at-1] = second
	case second.square:
		// The first one's picture is turned, and its axes with it.
		turn, rest := splitTurn(second.step.Matrix)
		x, y := turned(turn, first.x, first.y)
		far := turn.Apply([3]float64{float64(first.size.X - 1), float64(first.size.Y - 1), 1})
		near := [2]float64{min(far[0], 0), min(far[1], 0)}
		first.x, first.y = second.x.after(x.from(near[0]).plus(rest[0])), second.y.after(y.from(near[1]).plus(rest[1]))
		first.size = image.Pt(int(math.Abs(far[0]))+1, int(math.Abs(far[1]))+1)
		if turn = shift(-near[0], -near[1]).Mul(turn); first.step.Lens == nil {
			first.step.Matrix = turn.Mul(first.step.Matrix)
		}
		first.step.Lens = first.step.Lens.Moved(turn, first.size)
		m.warps[at-1] = first
	default:
		return
	}
	m.warps = slices.Delete(m.warps, at, at+1)
}

// splitTurn parts a square warp's matrix into a turn about the origin, and the shift after it.
func splitTurn(m frame.Matrix) (turn frame.Matrix, rest [2]float64) {
	rest, m[0][2], m[1][2] = [2]float64{m[0][2], m[1][2]}, 0, 0
	return m, rest
}

// turned returns the axes that do to turned points what x and y do to the points themselves.
func turned(turn frame.Matrix, x, y axis) (axis, axis) {
	if turn[0][0] == 0 {
		x, y = y, x
	}
	return x.times(turn[0][0] + turn[0][1]), y.times(turn[1][0] + turn[1][1])
}

// times mirrors an axis about zero if the sign is negative.
func (a axis) times(sign float64) axis {
	if sign < 0 {
		return axis{a.scale, -a.offset, -a.high, -a.low}
	}
	return a
}

// from adds to what goes into an axis, and plus to what comes out.
func (a axis) from(v float64) axis { return axis{a.scale, a.offset + v*a.scale, a.low, a.high} }
func (a axis) plus(v float64) axis { return axis{a.scale, a.offset + v, a.low + v, a.high + v} }

// A turn's scale is 1 only to within rounding.
const unscaled = 1e-6

func (m Map) shrinks() bool  { return slices.Max(m.scales()) > 1+unscaled }
func (m Map) enlarges() bool { return slices.Min(m.scales()) < 1-unscaled }

// scales says how far each part of the map goes for one pixel across and one down, in the middle
// of the target. A lens counts as keeping the size.
func (m Map) scales() []float64 {
	all := []float64{m.x.scale, m.y.scale}
	x, y := m.x.at(float64(m.window.Min.X+m.window.Max.X-1)/2), m.y.at(float64(m.window.Min.Y+m.window.Max.Y-1)/2)
	for _, w := range m.warps {
		if all = append(all, w.x.scale, w.y.scale); w.step.Lens != nil {
			break // it is the last
		}
		h := w.step.Matrix
		p := h.Apply([3]float64{x, y, 1})
		u, v := p[0]/p[2], p[1]/p[2]
		for i := range 2 {
			all = append(all, math.Hypot(h[0][i]-u*h[2][i], h[1][i]-v*h[2][i])/math.Abs(p[2]))
		}
		x, y = w.x.at(u), w.y.at(v)
	}
	return all
}
