package cuda

import (
	"context"
	"image"
	"image/color"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sampler"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sketch"
)

var (
	lostGround = color.NRGBA{R: 48, G: 48, B: 48, A: 255}
	lostMark   = color.NRGBA{R: 208, G: 32, B: 32, A: 255}
)

type wallWorker struct {
	wall
	*sketch.Sketch
	stream    frame.Stream
	launchers []*sampler.Launcher
	lost      []bool // as the sketch shows them
	part      frame.Frame
}

// Start implements [pipeline.Work].
func (w wall) Start(env *pipeline.Env) (_ pipeline.Worker, err error) {
	k := &wallWorker{wall: w, stream: env.Stream, launchers: make([]*sampler.Launcher, len(w.tiles)), lost: make([]bool, len(w.tiles))}
	for i, t := range w.tiles {
		if t.job.From.Pixel == 0 {
			continue
		}
		if k.launchers[i], err = t.job.Load(env.Device); err != nil {
			return nil, err
		}
	}
	if k.Sketch, err = sketch.New(env, w.format); err != nil {
		return nil, err
	}
	k.mark()
	return k, nil
}

func (w *wallWorker) Process(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
	changed := false
	for i, f := range in {
		if lost := f == nil; lost != w.lost[i] {
			w.lost[i], changed = lost, true
		}
		if f == nil {
			continue
		}
		if err := w.launchers[i].Launch(w.stream, w.partOf(out, &w.tiles[i]), f); err != nil {
			return err
		}
	}
	if changed {
		w.mark()
	}
	return w.Paint(out, out)
}

// partOf returns a tile as a frame that shares the pixels of the whole.
func (w *wallWorker) partOf(whole *frame.Frame, t *wallTile) *frame.Frame {
	w.part.Format, w.part.Buffer = t.job.To, whole.Buffer
	for i := range whole.Format.Pixel.Planes() {
		p := &w.part.Planes[i]
		left, above := frame.Format{Pixel: whole.Format.Pixel, Size: t.Min}.Plane(i)
		if p.Data != nil {
			p.Data = p.Data[above*p.Pitch+left:]
		}
		if p.Ptr != 0 {
			p.Ptr += uintptr(above*p.Pitch + left)
		}
	}
	return &w.part
}

// mark lists all that the inputs do not bring.
func (w *wallWorker) mark() {
	w.Reset()
	w.Fill(w.spare, blackInk)
	style := plainText(max(textSize(w.tiles[0].Size())*3/2, minTextSize))
	for i, t := range w.tiles {
		if w.Clip(t.Rectangle); w.lost[i] {
			w.markLost(t.Rectangle)
		}
		if w.labels || w.lost[i] {
			w.Caption([]byte(sketch.Clean(t.name)), image.Pt(t.Min.X, t.Max.Y), style)
		}
	}
}

func (w *wallWorker) markLost(r image.Rectangle) {
	size := max(min(r.Dx()/14, r.Dy()/8, maxTextSize), minTextSize)
	left, top, right, bottom := float64(r.Min.X), float64(r.Min.Y), float64(r.Max.X-1), float64(r.Max.Y-1)
	w.Fill(r, lostGround)
	w.Line(sketch.Point{X: left, Y: top}, sketch.Point{X: right, Y: bottom}, size/12+1, lostMark)
	w.Line(sketch.Point{X: left, Y: bottom}, sketch.Point{X: right, Y: top}, size/12+1, lostMark)
	text, style := []byte("NO SIGNAL"), sketch.Style{Size: size, Ink: whiteInk, Plate: lostMark}
	w.Caption(text, r.Min.Add(r.Size().Sub(w.Measure(text, style)).Div(2)), style)
}
