// Printpad writes the landing pad of a pipeline's apriltag stage as SVG, at its true size.
//
//	printpad FILE STAGE > pad.svg
package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/internal/apriltag"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages"
	"github.com/eglpipe/eglpipe/stages/vision"
)

func main() {
	svg, err := run(os.Args[1:])
	if err == nil {
		_, err = os.Stdout.WriteString(svg)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

func run(args []string) (string, error) {
	if len(args) != 2 {
		return "", errors.New("usage: printpad FILE STAGE > pad.svg")
	}
	g, err := pipeline.Load(args[0], stages.All())
	if err != nil {
		return "", err
	}
	stage, ok := g.Stage(args[1]).(vision.AprilTag)
	if !ok {
		return "", fmt.Errorf("%s has no apriltag stage named %q", args[0], args[1])
	}
	return draw(stage)
}

// draw gives tag 0 for a stage that lists none.
func draw(stage vision.AprilTag) (string, error) {
	family, tags := apriltag.Families[stage.Family], stage.Tags
	if tags == nil {
		tags = map[int]vision.PadTag{0: {}}
	}
	cellOf := func(id int) float64 { return 1000 * cmp.Or(tags[id].Size, stage.TagSize) / float64(family.Edge) } // mm
	largestFirst := func(a, b int) int { return cmp.Or(cmp.Compare(cellOf(b), cellOf(a)), a-b) }
	var shapes strings.Builder
	left, top, right, bottom := math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)
	for _, id := range slices.SortedFunc(maps.Keys(tags), largestFirst) {
		cell := cellOf(id)
		if cell == 0 {
			return "", fmt.Errorf("tag %d has no size; set tag_size", id)
		}
		cells, err := apriltag.Draw(family, id)
		if err != nil {
			return "", err
		}
		side := cell * float64(family.Width)
		x, y := 1000*tags[id].Offset[0]-side/2, 1000*tags[id].Offset[1]-side/2
		left, top, right, bottom = min(left, x), min(top, y), max(right, x+side), max(bottom, y+side)
		// One path for all the black cells leaves no hairlines between them.
		fmt.Fprintf(&shapes, `<g transform="translate(%.3f %.3f) scale(%.4f)"><rect width="%d" height="%[4]d" fill="white"/><path d="`, x, y, cell, family.Width)
		for i, level := range cells.Pix {
			if level == 0 {
				fmt.Fprintf(&shapes, "M%d %dh1v1h-1z", i%family.Width, i/family.Width)
			}
		}
		shapes.WriteString("\"/></g>\n")
	}
	const sheet = `<svg xmlns="http://www.w3.org/2000/svg" width="%.3[3]fmm" height="%.3[4]fmm" viewBox="%.3[1]f %.3f %.3f %.3f">
<rect x="%.3[1]f" y="%.3f" width="%.3f" height="%.3f" fill="white"/>
%s</svg>
`
	return fmt.Sprintf(sheet, left, top, right-left, bottom-top, &shapes), nil
}
