package cuda

import (
	"cmp"
	"context"
	"image"
	"image/color"
	"math"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sketch"
)

// classColors are light, so that black text reads on each, in a grey picture too.
var classColors = [...]color.NRGBA{
	{64, 255, 64, 255}, {255, 208, 32, 255}, {64, 216, 255, 255}, {255, 128, 224, 255},
	{255, 144, 64, 255}, {176, 160, 255, 255}, {64, 255, 208, 255}, {255, 128, 128, 255},
}

func classColor(class int) color.NRGBA { return classColors[uint(class)%uint(len(classColors))] }

// detectionColor follows the track, so that two cars can be told apart, and else the class.
func detectionColor(d *frame.Detection) color.NRGBA { return classColor(cmp.Or(d.Track, d.Class)) }

type overlayWorker struct {
	Overlay
	*sketch.Sketch
	view  *frame.View
	bent  bool // a lens lies between the source and the picture
	lines [][]byte
	text  []byte
	seen  []image.Rectangle // of each outline of one kind
}

func (o Overlay) start(env *pipeline.Env, f frame.Format, view *frame.View) (pipeline.Worker, error) {
	s, err := sketch.New(env, f)
	if err != nil {
		return nil, err
	}
	o.TextSize = cmp.Or(o.TextSize, max(textSize(f.Size), minTextSize))
	o.LineWidth = cmp.Or(o.LineWidth, max(min(f.Size.X, f.Size.Y)/270, 2))
	return &overlayWorker{
		Overlay: o, Sketch: s, view: view, lines: s.Wrap(sketch.Clean(o.Text), plainText(o.TextSize)),
		bent: slices.ContainsFunc(view.Steps, func(s frame.Step) bool { return s.Lens != nil }),
	}, nil
}

func (w *overlayWorker) Process(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
	w.Reset()
	w.drawDetections(out.Results.Detections)
	w.drawTags(out.Results.Tags)
	var latest frame.Results // out has these only if they are of its own frame
	for _, f := range in {
		if f != nil && f.Source == out.Source {
			latest.Merge(&frame.Results{Obstacles: f.Results.Obstacles, Flow: f.Results.Flow})
		}
	}
	w.drawFlow(&latest.Flow, out.Format.Size)
	w.drawObstacles(&latest.Obstacles, out.Format.Size)
	w.drawText(out)
	return w.Paint(out, in[0])
}

func (w *overlayWorker) drawDetections(found []frame.Detection) {
	w.seen = w.seen[:0]
	for _, d := range found {
		b := d.Box
		corners := [...]sketch.Point{{X: b[0], Y: b[1]}, {X: b[2], Y: b[1]}, {X: b[2], Y: b[3]}, {X: b[0], Y: b[3]}}
		w.seen = append(w.seen, w.polygon(corners[:], detectionColor(&d)))
	}
	// Labels come last, so that no outline crosses one.
	for i, r := range w.seen {
		w.text = appendLabel(w.text[:0], &found[i])
		w.label(r.Add(image.Pt(0, w.LineWidth)), detectionColor(&found[i]))
	}
}

// label puts the text on top of a rectangle.
func (w *overlayWorker) label(r image.Rectangle, plate color.NRGBA) {
	if style := (sketch.Style{Size: w.TextSize, Ink: blackInk, Plate: plate}); !r.Empty() && (w.Labels == nil || *w.Labels) {
		w.Caption(w.text, r.Min.Sub(image.Pt(0, style.Height())), style)
	}
}

func (w *overlayWorker) drawText(f *frame.Frame) {
	style, y := plainText(w.TextSize), 0
	if w.Time == nil || *w.Time {
		if w.text = w.text[:0]; w.Clock == ClockWall {
			w.text = f.Provenance().Captured.AppendFormat(w.text, "2006-01-02 15:04:05.000")
		} else {
			w.text = appendPosition(w.text, f.Time)
		}
		w.Caption(w.text, image.Point{}, style)
		y += style.Height()
	}
	for _, line := range w.lines {
		if y > 0 && y+style.Height() > f.Format.Size.Y {
			break
		}
		w.Caption(line, image.Pt(0, y), style)
		y += style.Height()
	}
}

// polygon outlines corners in the source's pixels, and returns the part of the picture that it takes.
func (w *overlayWorker) polygon(corners []sketch.Point, c color.NRGBA) (seen image.Rectangle) {
	for i, from := range corners {
		seen = seen.Union(w.segment(w.locate(from), w.locate(corners[(i+1)%len(corners)]), 0, c))
	}
	return seen
}

// spot is a point of the source, and where the picture shows it.
type spot struct {
	source, shown sketch.Point
	ok            bool
}

func (w *overlayWorker) locate(p sketch.Point) (s spot) {
	s.source = p
	s.shown.X, s.shown.Y, s.ok = w.view.FromSource(p.X, p.Y)
	return s
}

// segment draws what is a straight line in the source. It halves one that a lens bends, or that
// passes a horizon, until the parts are straight or too short to matter.
func (w *overlayWorker) segment(a, b spot, depth int, c color.NRGBA) image.Rectangle {
	const (
		shallowest, deepest = 2, 6 // the middle of an S lies on its chord
		sag                 = 0.25 // pixels
	)
	m := w.locate(sketch.Point{X: (a.source.X + b.source.X) / 2, Y: (a.source.Y + b.source.Y) / 2})
	ax, ay, bx, by := m.shown.X-a.shown.X, m.shown.Y-a.shown.Y, b.shown.X-m.shown.X, b.shown.Y-m.shown.Y
	joined := a.ok && b.ok && m.ok && ax*bx+ay*by >= 0
	straight := math.Abs(ax*by-ay*bx) <= sag*math.Hypot(ax+bx, ay+by) && (!w.bent || depth >= shallowest)
	switch {
	case joined && (straight || depth == deepest):
		return w.Line(a.shown, b.shown, w.LineWidth, c)
	case depth == deepest:
		return image.Rectangle{}
	}
	return w.segment(a, m, depth+1, c).Union(w.segment(m, b, depth+1, c))
}
