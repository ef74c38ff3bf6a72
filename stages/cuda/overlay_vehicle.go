package cuda

import (
	"image"
	"image/color"
	"math"
	"strconv"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sketch"
)

var (
	tagColor  = color.NRGBA{64, 216, 255, 255}
	flowColor = color.NRGBA{255, 208, 32, 255}
	freeColor = color.NRGBA{64, 255, 64, 255}
	markColor = color.NRGBA{255, 48, 48, 255}
)

func (w *overlayWorker) drawTags(tags []frame.Tag) {
	w.seen = w.seen[:0]
	for i := range tags {
		var corners [4]sketch.Point
		for k, c := range tags[i].Corners {
			corners[k] = sketch.Point{X: c[0], Y: c[1]}
		}
		outline := w.polygon(corners[:], tagColor)
		w.seen = append(w.seen, outline.Union(w.dot(w.locate(corners[0]), markColor)))
	}
	for i, r := range w.seen {
		w.text = appendTag(w.text[:0], &tags[i])
		w.label(r, tagColor)
	}
}

// dot is a square three lines wide.
func (w *overlayWorker) dot(s spot, c color.NRGBA) image.Rectangle {
	if !s.ok {
		return image.Rectangle{}
	}
	const nudge = 1e-6 // a line needs a length
	return w.Line(s.shown, sketch.Point{X: s.shown.X + nudge, Y: s.shown.Y + nudge}, 3*w.LineWidth, c)
}

func (w *overlayWorker) drawFlow(f *frame.Flow, size image.Point) {
	const magnified = 4
	if !f.Valid {
		return
	}
	w.text = append(w.text[:0], "flow"...)
	if f.Quality > 0 {
		from := w.locate(sketch.Point{X: float64(w.view.SourceSize.X-1) / 2, Y: float64(w.view.SourceSize.Y-1) / 2})
		w.segment(from, w.locate(sketch.Point{X: from.source.X + magnified*f.Shift[0], Y: from.source.Y + magnified*f.Shift[1]}), 0, flowColor)
		w.dot(from, flowColor)
		for _, v := range f.Shift {
			w.text = strconv.AppendFloat(append(w.text, ' '), v, 'f', 1, 64)
		}
		w.text = append(w.text, " px"...)
	}
	w.text = appendPercent(w.text, f.Quality)
	w.label(image.Rect(0, size.Y, 1, size.Y+1), flowColor)
}

// drawObstacles draws a map from above, since a sector has no height at which the picture could show it.
func (w *overlayWorker) drawObstacles(o *frame.Obstacles, size image.Point) {
	if !o.Valid {
		return
	}
	side := min(size.X, size.Y) / 3
	plate := image.Rectangle{Min: size.Sub(image.Pt(side, side)), Max: size}
	w.Fill(plate, plainText(0).Plate)
	radius := float64(side)/2 - float64(w.LineWidth)
	at := func(sector, metres float64) sketch.Point {
		sin, cos := math.Sincos(sector * 2 * math.Pi / frame.Sectors)
		r := radius * min(metres/o.Max, 1)
		return sketch.Point{X: float64(size.X) - float64(side+1)/2 + r*sin, Y: float64(size.Y) - float64(side+1)/2 - r*cos}
	}
	nearest := math.Inf(1)
	for i, d := range o.Distances {
		if !math.IsNaN(float64(d)) {
			w.Line(at(0, 0), at(float64(i), float64(d)), max(w.LineWidth/2, 1), freeColor)
		}
	}
	for i, d := range o.Distances {
		if metres := float64(d); metres <= math.MaxFloat32 {
			w.Line(at(float64(i)-0.5, metres), at(float64(i)+0.5, metres), w.LineWidth+1, markColor)
			nearest = min(nearest, metres)
		}
	}
	if nearest <= math.MaxFloat32 {
		w.text = appendMetres(append(w.text[:0], "nearest"...), nearest)
		w.label(plate, whiteInk)
	}
}
