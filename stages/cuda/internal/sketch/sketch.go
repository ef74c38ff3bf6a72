// Package sketch draws rectangles, lines and text on frames, on either backend. A [Sketch] is a
// list of shapes that one launch paints in order. It belongs to one worker's goroutine, and
// allocates only to grow.
package sketch

import (
	"image"
	"image/color"
	"math"

	"github.com/eglpipe/eglpipe/frame"
)

// Sketch is a list of shapes for frames of one format. Whatever lies outside them is cut off.
type Sketch struct {
	format frame.Format
	clip   image.Rectangle
	shapes []shape
	sent   bool // the device has these shapes
	font   typeface
	painter
}

// The kinds of shape, as in sketch.cpp.
const (
	fillKind = iota
	lineKind
	maskKind
)

// shape is Shape of sketch.cpp.
type shape struct {
	left, top, right, bottom       int32
	kind                           int32
	color                          [4]uint8
	opacity                        int32
	origin, pitch                  int32
	x, y, dx, dy, perSquare, reach float32
}

// Point is a place in a frame. The centre of the top-left pixel is (0, 0).
type Point struct{ X, Y float64 }

// Reset empties the list.
func (s *Sketch) Reset() {
	s.shapes, s.sent, s.clip = s.shapes[:0], false, image.Rectangle{Max: s.format.Size}
}

// Clip keeps the shapes that follow within a rectangle.
func (s *Sketch) Clip(r image.Rectangle) { s.clip = r.Intersect(image.Rectangle{Max: s.format.Size}) }

func (s *Sketch) add(next shape, r image.Rectangle, c color.NRGBA) {
	if r = r.Intersect(s.clip); r.Empty() {
		return
	}
	next.left, next.top, next.right, next.bottom = int32(r.Min.X), int32(r.Min.Y), int32(r.Max.X), int32(r.Max.Y)
	next.color, next.opacity = stored(c, s.format), int32(c.A)
	s.shapes, s.sent = append(s.shapes, next), false
}

// Fill adds a rectangle.
func (s *Sketch) Fill(r image.Rectangle, c color.NRGBA) { s.add(shape{kind: fillKind}, r, c) }

// Line adds a line, and returns the pixels that it may touch. One that is level or upright
// moves to whole pixels, so that it is sharp; any other is smoothed.
func (s *Sketch) Line(from, to Point, width int, c color.NRGBA) (touched image.Rectangle) {
	half := float64(width) / 2
	from, to, ok := cut(from, to, s.clip.Inset(-width-1))
	if !ok {
		return touched
	}
	dx, dy := to.X-from.X, to.Y-from.Y
	if min(math.Abs(dx), math.Abs(dy)) < 1e-3 {
		start := func(v float64) int { return int(math.Floor(v - half + 1 + 1e-3)) }
		r := image.Rect(start(from.X), start(from.Y), start(to.X), start(to.Y))
		r.Max = r.Max.Add(image.Pt(width, width))
		s.Fill(r, c)
		return r.Intersect(s.clip)
	}
	reach := half + 0.5
	line := shape{
		kind: lineKind, x: float32(from.X), y: float32(from.Y), dx: float32(dx), dy: float32(dy),
		perSquare: float32(1 / (dx*dx + dy*dy)), reach: float32(reach),
	}
	xAt := func(y float64) float64 { return from.X + dx*min(max((y-from.Y)/dy, 0), 1) }
	// A piece for each row of bins spares the pixels that are far from a long slanting line.
	top, bottom := int(math.Ceil(min(from.Y, to.Y)-reach)), int(math.Ceil(max(from.Y, to.Y)+reach))
	for y := max(top, 0); y < bottom; {
		end := min((y/binHeight+1)*binHeight, bottom)
		a, b := xAt(float64(y)-reach), xAt(float64(end)+reach)
		r := image.Rect(int(math.Ceil(min(a, b)-reach)), y, int(math.Ceil(max(a, b)+reach)), end)
		s.add(line, r, c)
		touched, y = touched.Union(r.Intersect(s.clip)), end
	}
	return touched
}

// cut returns the part of a line that lies in a rectangle, if there is one.
func cut(from, to Point, r image.Rectangle) (_, _ Point, ok bool) {
	dx, dy, enter, leave := to.X-from.X, to.Y-from.Y, 0.0, 1.0
	for _, axis := range [...][4]float64{{from.X, dx, float64(r.Min.X), float64(r.Max.X)}, {from.Y, dy, float64(r.Min.Y), float64(r.Max.Y)}} {
		low, high := (axis[2]-axis[0])/axis[1], (axis[3]-axis[0])/axis[1]
		enter, leave = max(enter, min(low, high)), min(leave, max(low, high))
	}
	// A NaN fails the comparison, and so does an infinite run.
	return Point{from.X + enter*dx, from.Y + enter*dy}, Point{from.X + leave*dx, from.Y + leave*dy}, enter < leave
}
