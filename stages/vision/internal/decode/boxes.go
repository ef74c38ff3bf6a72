package decode

import (
	"fmt"
	"image"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
)

// Boxes has two outputs with a row for each anchor: the score of each class, and the corners.
var Boxes = &Layout{
	Name: "boxes", Reads: "1 x anchors x classes and 1 x anchors x 4",
	Fit: func(outputs []frame.Output) (int, bool) {
		if len(outputs) != 2 {
			return 0, false
		}
		scores, boxes := pair(outputs)
		rows, classes := table(scores)
		boxRows, corners := table(boxes)
		return classes, classes > 0 && corners == 4 && rows == boxRows
	},
	usual: func([]frame.Output, image.Point) bool { return true },
	decode: func(d *Decoder, outputs []frame.Output) {
		scores, boxes := pair(outputs)
		rows, classes := table(scores)
		first, width, height := 0, float32(d.Input.X), float32(d.Input.Y)
		if d.Background && classes > 1 {
			first = 1
		}
		if d.Pixels {
			width, height = 1, 1
		}
		for i := range rows {
			class, score := best(scores.Data[i*classes:][first:classes])
			if !d.passes(score) {
				continue
			}
			const beyondAnyShare = 4
			b := boxes.Data[4*i:][:4]
			if !d.Pixels && max(b[2], b[3]) > beyondAnyShare {
				d.fault = fmt.Errorf("the model gives the box %g, which is no share of its input; set pixel_boxes to true", b)
			}
			d.add(first+class, score, b[0]*width, b[1]*height, b[2]*width, b[3]*height)
		}
	},
}

// pair tells the two outputs apart by their shapes, and with four classes by their names.
func pair(outputs []frame.Output) (scores, boxes frame.Output) {
	_, first := table(outputs[0])
	_, second := table(outputs[1])
	name := outputs[0].Name
	if first == 4 && (second != 4 || strings.Contains(name, "box") || strings.Contains(name, "Box") || strings.Contains(name, "loc")) {
		return outputs[1], outputs[0]
	}
	return outputs[0], outputs[1]
}
