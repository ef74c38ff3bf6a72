package main

import (
	"cmp"
	"context"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// Glare finds the pixels that are too bright.
type Glare struct {
	Level int `key:"level" default:"255" min:"1" max:"255" doc:"The least brightness that counts."`
}

// Spec implements [pipeline.Stage].
func (Glare) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "glare", Doc: "Adds one box around all that is too bright.", Device: cuda.Open}
}

// Plan implements [pipeline.Operator].
func (g Glare) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	inputs, _ := cuda.As(in[0], frame.Gray8)
	return pipeline.Contract{Inputs: inputs, Passes: true, Work: pipeline.WorkerFunc(g.find)}, nil
}

func (g Glare) find(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
	var around image.Rectangle
	least := byte(cmp.Or(g.Level, 255))
	for y := range in[0].Format.Size.Y {
		for x, level := range in[0].Row(0, y) {
			if level >= least {
				around = around.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	if !around.Empty() {
		box := frame.Box{float64(around.Min.X) - 0.5, float64(around.Min.Y) - 0.5, float64(around.Max.X) - 0.5, float64(around.Max.Y) - 0.5}
		out.Results.Detections = append(out.Results.Detections, frame.Detection{Label: "glare", Score: 1, Box: out.View.BoxToSource(box)})
	}
	return nil
}
