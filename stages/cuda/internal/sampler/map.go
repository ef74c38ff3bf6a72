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

// Map takes each pixel of a target to a place in a source: along x and y, then through
// each warp. The zero value moves nothing.
type Map struct {
	filter Filter
	window image.Rectangle // of the target; black lies outside
	x, y   axis
	warps  []warp          // at most two, and then the first has no lens
	taps   image.Rectangle // of the source; its edge is repeated
	move   *frame.Matrix   // all of the map, if it was made by [Move]
}

// warp leads by a step into a picture with black all round, and on along x and y.
type warp struct {
	step   frame.Step
	size   image.Point // of the picture
	x, y   axis
	square bool // the step is a quarter turn or a flip, which never leaves the picture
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

// Warp maps a target through a step to a source. A lens's camera is the one that took that.
func Warp(step frame.Step, source, target image.Point) Map {
	from, to := image.Rectangle{Max: source}, image.Rectangle{Max: target}
	m, inner := Scale(to, to, Bilinear), Scale(from, from, Bilinear)
	m.taps, m.warps = from, []warp{{step: step, size: source, x: inner.x, y: inner.y}}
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

func (a axis) at(v float64) float64 { return min(max(v*a.scale+a.offset, a.low), a.high) }

// after returns the axis that applies first, then a.
func (a axis) after(first axis) axis {
	return axis{a.scale * first.scale, a.scale*first.offset + a.offset, a.at(first.low), a.at(first.high)}
}
