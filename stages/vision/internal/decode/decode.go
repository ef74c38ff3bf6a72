// Package decode turns a model's outputs into boxes. A [Decoder] belongs to one goroutine at a time.
package decode

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// Options are the user's settings.
type Options struct {
	Input      image.Point // the tensor's size
	Threshold  float64
	Overlap    float64      // a box that overlaps a better one of its class by more is dropped
	AnyClass   bool         // or one of any class
	Most       int          // detections
	Keep       map[int]bool // classes; nil keeps all
	Background bool         // of scores beside boxes, the first class is none
	Pixels     bool         // such boxes are in pixels, not shares of the input
	Activation Activation
}

// Decoder reads one layout, in storage that it reuses.
type Decoder struct {
	layout *Layout
	Options
	found []frame.Detection
	fault error

	scores  []float32 // the best of each cell, and its class
	classes []int32
}

// New returns a decoder of outputs that fit the layout.
func New(l *Layout, o Options) *Decoder { return &Decoder{layout: l, Options: o} }

// Decode returns the detections, best first and without labels, until the next call. Their boxes
// are in the tensor's pixels, and may reach beyond it.
func (d *Decoder) Decode(outputs []frame.Output) ([]frame.Detection, error) {
	if _, fits := d.layout.Fit(outputs); !fits {
		return nil, fmt.Errorf("the model now gives %s, but decoder %s reads %s", Text(outputs), d.layout.Name, d.layout.Reads)
	}
	d.found, d.fault = d.found[:0], nil
	if d.layout.decode(d, outputs); d.fault != nil {
		return nil, d.fault
	}
	slices.SortStableFunc(d.found, func(a, b frame.Detection) int { return cmp.Compare(b.Score, a.Score) })
	kept := d.found[:0]
	for _, next := range d.found {
		if len(kept) == d.Most {
			break
		}
		if d.layout.Final || !d.repeats(&next, kept) {
			kept = append(kept, next)
		}
	}
	return kept, nil
}

func (d *Decoder) repeats(next *frame.Detection, kept []frame.Detection) bool {
	for i := range kept {
		if (d.AnyClass || kept[i].Class == next.Class) && kept[i].Box.Overlap(next.Box) > d.Overlap {
			return true
		}
	}
	return false
}

// passes is false for NaN too.
func (d *Decoder) passes(score float32) bool { return score >= float32(d.Threshold) }

// add takes a box as models give it, with the picture's top-left corner at (0, 0).
func (d *Decoder) add(class int, score, x0, y0, x1, y1 float32) {
	if score > 1+rounding {
		d.fault = fmt.Errorf("decoder %s has read a score of %g, which is above 1; the model's layout is another, or it was exported without its last layers", d.layout.Name, score)
	}
	sound := x0 < x1 && y0 < y1 && !math.IsInf(float64(x1-x0+y1-y0), 0)
	if sound && d.passes(score) && (d.Keep == nil || d.Keep[class]) {
		box := frame.Box{float64(x0) - 0.5, float64(y0) - 0.5, float64(x1) - 0.5, float64(y1) - 0.5}
		d.found = append(d.found, frame.Detection{Class: class, Score: min(float64(score), 1), Box: box})
	}
}

// rounding is how far float16 may take a score, or a sum of them, from 1.
const rounding = 0.02

func (d *Decoder) addCentred(class int, score, x, y, width, height float32) {
	d.add(class, score, x-width/2, y-height/2, x+width/2, y+height/2)
}

// bestOfPlanes fills scores and classes from a plane of cells for each class, in memory order.
func (d *Decoder) bestOfPlanes(planes []float32, cells int) {
	d.scores, d.classes = slices.Grow(d.scores[:0], cells)[:cells], slices.Grow(d.classes[:0], cells)[:cells]
	clear(d.scores)
	for class := range len(planes) / cells {
		plane := planes[class*cells:][:cells]
		scores := d.scores[:len(plane)]
		for i, score := range plane {
			if score > scores[i] {
				scores[i], d.classes[i] = score, int32(class)
			}
		}
	}
}

func best(scores []float32) (class int, most float32) {
	for i, score := range scores {
		if score > most {
			class, most = i, score
		}
	}
	return class, most
}

func sigmoid(x float32) float32 { return float32(1 / (1 + math.Exp(-float64(x)))) }
