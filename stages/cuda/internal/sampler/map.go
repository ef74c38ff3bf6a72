package sampler

import (
	"image"

	"github.com/eglpipe/eglpipe/frame"
)

// Filter is a way to find a colour between pixels.
type Filter uint8

// The filters, numbered as in args.h.
const (
	Copy Filter = iota // every pixel stays where it is
	Nearest
	Bilinear
	Bicubic
	Area
)

// Map takes each pixel of a target to a place in a source: along x and y, then through the
// warp if it has one. The zero value moves nothing.
type Map struct {
	filter Filter
	window image.Rectangle // of the target; black lies outside
	x, y   axis
	warp   *warp
	taps   image.Rectangle // of the source; its edge is repeated
}

// warp leads through a lens into a picture with black all round, and from that to the source.
type warp struct {
	step frame.Step
	x, y axis
}

// axis takes v to v*scale + offset, held between low and high. The scale is positive.
type axis struct{ scale, offset, low, high float64 }

// Scale maps a rectangle of the source onto one of the target, aligning their outer edges.
func Scale(from, to image.Rectangle, f Filter) Map {
	m := Map{
		filter: f, window: to, taps: from,
		x: span(from.Min.X, from.Dx(), to.Min.X, to.Dx()),
		y: span(from.Min.Y, from.Dy(), to.Min.Y, to.Dy()),
	}
	if f == Bicubic || f == Area {
		// Their weights still change beyond the centre of the last pixel.
		m.x.low, m.x.high, m.y.low, m.y.high = m.x.low-1, m.x.high+1, m.y.low-1, m.y.high+1
	}
	return m
}

// Warp maps a target through a step with a lens, whose camera took the source.
func Warp(step frame.Step, target image.Point) Map {
	from, to := image.Rectangle{Max: step.Lens.Size}, image.Rectangle{Max: target}
	m, inner := Scale(to, to, Bilinear), Scale(from, from, Bilinear)
	m.taps, m.warp = from, &warp{step: step, x: inner.x, y: inner.y}
	return m
}

// Matrix takes a pixel of the target to the source, for a map made by [Scale].
func (m Map) Matrix() frame.Matrix {
	return frame.Matrix{{m.x.scale, 0, m.x.offset}, {0, m.y.scale, m.y.offset}, {0, 0, 1}}
}

func span(from, fromCount, to, toCount int) axis {
	scale := float64(fromCount) / float64(toCount)
	return axis{
		scale: scale, offset: float64(from) - 0.5 - (float64(to)-0.5)*scale,
		low: float64(from), high: float64(from + fromCount - 1),
	}
}

// then joins m to the map of the next stage, which reads the frame between them.
func (m Map) then(next Map, between image.Rectangle) (Map, bool) {
	switch {
	case next.filter == Copy:
		return m, true
	case m.filter == Copy:
		return next, true
	case m.filter != Bilinear || next.filter != Bilinear, m.window != between,
		m.warp != nil && next.warp != nil, m.shrinks() && (next.shrinks() || next.enlarges()):
		return Map{}, false
	}
	next.taps = m.taps
	if w := next.warp; w != nil {
		next.warp = &warp{step: w.step, x: m.x.after(w.x), y: m.y.after(w.y)}
	} else {
		next.x, next.y, next.warp = m.x.after(next.x), m.y.after(next.y), m.warp
	}
	return next, true
}

func (m Map) shrinks() bool {
	return max(m.x.scale, m.y.scale) > 1 || m.warp != nil && max(m.warp.x.scale, m.warp.y.scale) > 1
}

func (m Map) enlarges() bool { return min(m.x.scale, m.y.scale) < 1 }

func (a axis) at(v float64) float64 { return min(max(v*a.scale+a.offset, a.low), a.high) }

// after returns the axis that applies first, then a.
func (a axis) after(first axis) axis {
	return axis{a.scale * first.scale, a.scale*first.offset + a.offset, a.at(first.low), a.at(first.high)}
}
