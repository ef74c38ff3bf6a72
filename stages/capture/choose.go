package capture

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/v4l2"
	"github.com/eglpipe/eglpipe/pipeline"
)

// rateTolerance lets 29.97 count as 30.
const rateTolerance = 0.01

// choice is one format, size and rate of a device.
type choice struct {
	format CameraFormat
	size   image.Point
	rate   v4l2.Rate // zero if the driver tells none
}

func (c choice) String() string {
	m := Mode{Format: c.format.String(), Width: c.size.X, Height: c.size.Y}
	if c.rate.Frames > 0 {
		m.FPS = []float64{c.rate.FPS()}
	}
	return m.String()
}

// choose picks among a device's modes. A format and a size that are set must be met
// exactly, and a rate must be reached.
func (c Camera) choose(modes []v4l2.Mode) (choice, error) {
	size, fps := cmp.Or(c.Size, defaultSize), cmp.Or(c.FPS, defaultFPS)
	all := candidates(modes, size, fps)
	for _, rule := range []struct {
		key   string
		fails func(choice) bool
	}{
		{"format", func(m choice) bool { return c.Format != AutoFormat && m.format != c.Format }},
		{"size", func(m choice) bool { return c.Size != image.Point{} && m.size != c.Size }},
		{"fps", func(m choice) bool { return c.FPS > 0 && m.shortfall(fps) > 0 }},
	} {
		if all = slices.DeleteFunc(all, rule.fails); len(all) == 0 {
			return choice{}, pipeline.KeyErrorf(rule.key, "has no mode %s. It has:%s", c.wish(), listModes(modes))
		}
	}
	return slices.MinFunc(all, func(a, b choice) int {
		return slices.Compare(a.costs(size, fps), b.costs(size, fps))
	}), nil
}

// costs ranks a choice. Each entry only breaks the ties of those before it.
func (c choice) costs(size image.Point, fps float64) []float64 {
	bayer, grey, excess := 0.0, 0.0, 0.0
	if cameraFormats[c.format].pixel.IsBayer() {
		bayer = 1 // it lacks the camera's own white balance and gamma
	}
	if c.format > MJPEG {
		grey = 1
	}
	if ratio := c.rate.FPS() / fps; ratio > 1+rateTolerance {
		excess = ratio
	}
	apart := func(a, b int) float64 { return math.Abs(math.Log(float64(a) / float64(b))) }
	distance := apart(c.size.X, size.X) + apart(c.size.Y, size.Y)
	return []float64{bayer, c.shortfall(fps), distance, grey, excess, float64(c.format), math.Abs(c.rate.FPS() - fps)}
}

// shortfall is by how many frames a second the choice misses a rate.
func (c choice) shortfall(fps float64) float64 {
	if c.rate.Frames == 0 || c.rate.FPS() >= fps*(1-rateTolerance) {
		return 0
	}
	return fps - c.rate.FPS()
}

// candidates spells the usable modes out. Of a range, it takes the value nearest to the wish.
func candidates(modes []v4l2.Mode, size image.Point, fps float64) []choice {
	var all []choice
	for _, m := range modes {
		format, usable := formatOf(m.FourCC)
		at := m.Size
		if m.Step != (image.Point{}) {
			at = image.Pt(nearest(size.X, m.Least.X, m.Size.X, m.Step.X), nearest(size.Y, m.Least.Y, m.Size.Y, m.Step.Y))
		}
		if !usable || min(at.X, at.Y) < 1 || max(at.X, at.Y) > frame.MaxSide {
			continue
		}
		rates := m.Rates
		switch {
		case len(rates) == 0:
			rates = []v4l2.Rate{{}}
		case m.AnyRate && fps < rates[0].FPS() && fps > rates[1].FPS():
			rates = []v4l2.Rate{{Frames: int(math.Round(fps * 1000)), Seconds: 1000}}
		}
		for _, rate := range rates {
			all = append(all, choice{format, at, rate})
		}
	}
	return all
}

func nearest(wish, least, most, step int) int {
	return least + (min(max(wish, least), most)-least)/step*step
}

func (c Camera) wish() string {
	var parts []string
	if c.Format != AutoFormat {
		parts = append(parts, "in "+c.Format.String())
	}
	if c.Size != (image.Point{}) {
		parts = append(parts, fmt.Sprintf("of %dx%d", c.Size.X, c.Size.Y))
	}
	if c.FPS > 0 {
		parts = append(parts, fmt.Sprintf("at %g fps", c.FPS))
	}
	return cmp.Or(strings.Join(parts, " "), "that a camera stage can read")
}

// listModes gives a line for each size and its rates, with the formats that have them.
func listModes(modes []v4l2.Mode) string {
	var lines, others []string
	formats := map[string][]string{}
	for _, m := range modes {
		mode := describeMode(m)
		line := mode.sizeAndRates()
		if !mode.Usable {
			others = appendNew(others, mode.Format)
			continue
		}
		lines, formats[line] = appendNew(lines, line), appendNew(formats[line], mode.Format)
	}
	var text strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&text, "\n  %s: %s", line, strings.Join(formats[line], ", "))
	}
	if others != nil {
		fmt.Fprintf(&text, "\n  formats that this stage cannot read: %s", strings.Join(others, ", "))
	}
	return cmp.Or(text.String(), " no list of modes; try a gstreamer source with v4l2src")
}

func appendNew(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}
