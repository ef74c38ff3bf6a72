package frame

import (
	"math"
	"slices"
)

// Results is what the stages so far have found in a frame. Its storage belongs to that frame
// and is reused, so take a Clone to keep it. Coordinates are pixels of the source's frame.
type Results struct {
	Detections []Detection
}

// Detection is something that a stage has found.
type Detection struct {
	Stage string // the finder's name, which the pipeline fills in
	Label string
	Class int
	Score float64 // from 0 to 1
	Box   Box
}

// Box is x0, y0, x1 and y1. The centre of the top-left pixel is (0, 0), so a box around that
// pixel alone runs from -0.5 to 0.5.
type Box [4]float64

// Empty reports whether nothing has been found.
func (r *Results) Empty() bool { return len(r.Detections) == 0 }

// Clone returns a copy with storage of its own.
func (r *Results) Clone() Results { return Results{Detections: slices.Clone(r.Detections)} }

// Reset empties the results, and keeps their storage.
func (r *Results) Reset() { r.Detections = r.Detections[:0] }

// Merge adds what other stages have found. Two branches both carry the results from before
// their fork, and those are taken once.
func (r *Results) Merge(from *Results) {
	had, stage, known := r.Detections, "", false
	for i, d := range from.Detections {
		if i == 0 || d.Stage != stage {
			stage, known = d.Stage, slices.ContainsFunc(had, func(own Detection) bool { return own.Stage == d.Stage })
		}
		if !known {
			r.Detections = append(r.Detections, d)
		}
	}
}

// BoxToSource returns the box of the source's frame that encloses a box of this frame. One
// that reaches beyond the source, as into a letterbox's bars, is cut at its edges.
func (v *View) BoxToSource(b Box) Box {
	const parts = 4 // a lens bends the sides
	out := Box{math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)}
	for i := range parts + 1 {
		along := float64(i) / parts
		x, y := b[0]+along*(b[2]-b[0]), b[1]+along*(b[3]-b[1])
		for _, p := range [...][2]float64{{x, b[1]}, {x, b[3]}, {b[0], y}, {b[2], y}} {
			sx, sy := v.ToSource(p[0], p[1])
			out = Box{min(out[0], sx), min(out[1], sy), max(out[2], sx), max(out[3], sy)}
		}
	}
	for i, side := range [...]int{v.SourceSize.X, v.SourceSize.Y, v.SourceSize.X, v.SourceSize.Y} {
		out[i] = min(max(out[i], -0.5), float64(side)-0.5)
	}
	return out
}
