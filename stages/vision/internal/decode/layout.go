package decode

import (
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/onnx"
	"github.com/eglpipe/eglpipe/internal/settings"
)

// Layout is one way in which models arrange their outputs.
type Layout struct {
	Name  string
	Reads string // the shapes, for messages
	Final bool   // no box repeats another
	// Fit reports whether the shapes can be read so, and counts the classes: 0 if they do not tell.
	Fit func(outputs []frame.Output) (classes int, fits bool)

	// usual reports whether shapes that fit are those that the real models give for an input.
	usual  func(outputs []frame.Output, input image.Point) bool
	decode func(d *Decoder, outputs []frame.Output)
}

// Layouts lists them all.
var Layouts = []*Layout{Classifier, YOLOv5, YOLOv8, EndToEnd, Boxes, FastestDet}

// Choose returns the one of the allowed layouts that the outputs have. Since most tables can be
// read in several ways, a layout that merely fits gives way to one whose usual shapes these are.
func Choose(asked string, allowed []*Layout, outputs []frame.Output, input image.Point) (*Layout, error) {
	var fitting, usual []*Layout
	for _, l := range Layouts {
		if _, fits := l.Fit(outputs); fits {
			if fitting = append(fitting, l); l.usual(outputs, input) {
				usual = append(usual, l)
			}
		}
	}
	if len(usual) > 0 {
		fitting = usual
	}
	var names, reads []string
	var chosen []*Layout
	for _, l := range fitting {
		if names = append(names, l.Name); slices.Contains(allowed, l) {
			chosen = append(chosen, l)
		}
	}
	remedy := "no decoder fits, so set decoder to raw and read the tensors in Go"
	if len(names) > 0 {
		remedy = "set decoder to " + settings.List(names)
	}
	switch {
	case len(chosen) == 1 && (len(usual) > 0 || len(allowed) < len(Layouts)):
		return chosen[0], nil
	case len(chosen) > 0:
		return nil, fmt.Errorf("the model gives %s, which does not tell its layout; %s, or to raw", Text(outputs), remedy)
	case len(allowed) == len(Layouts):
		return nil, fmt.Errorf("the model gives %s; %s", Text(outputs), remedy)
	}
	for _, l := range allowed {
		reads = append(reads, l.Reads)
	}
	return nil, fmt.Errorf("the model gives %s, but decoder %s reads %s; %s", Text(outputs), asked, strings.Join(reads, ", or "), remedy)
}

// Text lists the names and shapes of outputs.
func Text(outputs []frame.Output) string {
	const most = 4
	var list []string
	for _, o := range outputs[:min(len(outputs), most)] {
		list = append(list, settings.Quote(o.Name)+" "+onnx.ShapeText(o.Shape))
	}
	if len(outputs) > most {
		list = append(list, fmt.Sprintf("and %d more", len(outputs)-most))
	}
	return strings.Join(list, ", ")
}

// table returns the sides of an output of 1 x rows x columns, or of rows x columns.
func table(o frame.Output) (rows, columns int) {
	if n := len(o.Shape); n == 2 || n == 3 && o.Shape[0] == 1 {
		return o.Shape[n-2], o.Shape[n-1]
	}
	return 0, 0
}
