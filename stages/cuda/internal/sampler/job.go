// Package sampler describes work for the one kernel behind the stages that change
// geometry or format, and launches it on either backend. A [Job] is a value that any goroutine
// may use; a [Launcher] belongs to the goroutine of one stream.
package sampler

import (
	"image"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// Job is one launch: read From, map each coordinate, filter, transform the colour, write To.
// The colour transform follows from the two formats and, for a tensor, from Numbers.
type Job struct {
	From, To frame.Format
	Map      Map
	Numbers  Numbers
	Raw      Raw // for a Bayer source, which takes no Map
}

// Numbers says how a colour from 0 to 255 becomes the channels of a tensor.
type Numbers struct {
	BGR           bool
	Scale, Offset [3]float64 // in the tensor's order
}

// Writes reports whether the sampler can write a picture format.
func Writes(p frame.Pixel) bool {
	return int(p) < len(pixels) && !slices.Contains([]layout{layoutOther, layoutYUV422, layoutBayer}, pixels[p].layout)
}

// Then returns one job for j followed by next, with the same positions and borders. It
// resamples once. It reports false where that would change more than the sharpness.
func (j Job) Then(next Job) (Job, bool) {
	between := j.To.Pixel
	lossless := between == j.From.Pixel || slices.Contains([]frame.Pixel{frame.RGB, frame.BGR, frame.RGBA, frame.BGRA}, between)
	dropsAlpha := hasAlpha(j.From.Pixel) && !hasAlpha(between) && hasAlpha(next.To.Pixel)
	// Grey is a YUV frame's own luma, but always BT.601's weights of an RGB frame.
	reweighs := j.From.Pixel.IsYUV() && !between.IsYUV() && next.toGray()
	raw := j.From.Pixel.IsBayer()
	dropsBits := (raw || j.From.Pixel == frame.Gray16) && between != frame.Gray16 && next.To.Pixel == frame.Gray16
	if !lossless || dropsAlpha || reweighs || dropsBits || next.From.Pixel.IsBayer() || raw && next.Map.filter != Copy {
		return Job{}, false
	}
	m, ok := j.Map.then(next.Map, image.Rectangle{Max: j.To.Size})
	next.From, next.Raw, next.Map = j.From, j.Raw, m
	return next, ok
}

func (j Job) toGray() bool {
	return j.To.Pixel == frame.Gray8 || j.To.Pixel == frame.Gray16 || j.To.Tensor.Channels == 1
}

// Gathers reports whether the job reads its source out of order or more than once.
func (j Job) Gathers() bool {
	if back, ok := j.Moves(); ok {
		return back[0][0] == 0
	}
	return j.From.Pixel.IsBayer() || j.Map.filter != Copy && j.Map.filter != Nearest
}

// Maps reports whether any pixel changes its place.
func (j Job) Maps() bool { return j.Map.filter != Copy }
