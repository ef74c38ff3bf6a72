package decode

import (
	"image"
	"math"

	"github.com/eglpipe/eglpipe/frame"
)

// FastestDet has planes over one grid: the score of any object, the centre's offset in cells before
// tanh, the size as a share of the input before a sigmoid, and the score of each class.
var FastestDet = &Layout{
	Name: "fastestdet", Reads: "1 x (5 + classes) x rows x columns",
	Fit: func(outputs []frame.Output) (int, bool) {
		s := outputs[0].Shape
		if len(outputs) != 1 || len(s) != 4 {
			return 0, false
		}
		return s[1] - 5, s[0] == 1 && s[1] > 5 && s[2]*s[3] > 1
	},
	usual: func(outputs []frame.Output, input image.Point) bool {
		return outputs[0].Shape[2] == ceilDiv(input.Y, 16) && outputs[0].Shape[3] == ceilDiv(input.X, 16)
	},
	decode: func(d *Decoder, outputs []frame.Output) {
		rows, columns, data := outputs[0].Shape[2], outputs[0].Shape[3], outputs[0].Data
		cells, width, height := rows*columns, float32(d.Input.X), float32(d.Input.Y)
		d.bestOfPlanes(data[5*cells:], cells)
		for i, ofClass := range d.scores {
			if !d.passes(max(data[i], ofClass)) { // the score lies between them
				continue
			}
			score := float32(math.Pow(float64(data[i]), 0.6) * math.Pow(float64(ofClass), 0.4))
			x := (float32(i%columns) + float32(math.Tanh(float64(data[cells+i])))) / float32(columns)
			y := (float32(i/columns) + float32(math.Tanh(float64(data[2*cells+i])))) / float32(rows)
			d.addCentred(int(d.classes[i]), score, x*width, y*height, sigmoid(data[3*cells+i])*width, sigmoid(data[4*cells+i])*height)
		}
	},
}
