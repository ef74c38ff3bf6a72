package decode

import (
	"image"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// YOLOv5 has a row for each anchor: centre, size, the score of any object, and that of each class.
var YOLOv5 = &Layout{
	Name: "yolov5", Reads: "1 x anchors x (5 + classes)",
	Fit: func(outputs []frame.Output) (int, bool) {
		_, columns := table(outputs[0])
		// Older exports add the grids from which the first output is made.
		others := slices.ContainsFunc(outputs[1:], func(o frame.Output) bool { return len(o.Shape) != 5 })
		return columns - 5, columns > 5 && len(outputs[0].Shape) == 3 && !others
	},
	usual: func(outputs []frame.Output, input image.Point) bool {
		rows, _ := table(outputs[0])
		return isPyramid(rows, input) || rows%3 == 0 && isPyramid(rows/3, input)
	},
	decode: func(d *Decoder, outputs []frame.Output) {
		_, columns := table(outputs[0])
		for row := range slices.Chunk(outputs[0].Data, columns) {
			if !d.passes(row[4]) {
				continue
			}
			class, score := best(row[5:])
			if columns == 6 { // a lone class is not trained
				score = 1
			}
			d.addCentred(class, row[4]*score, row[0], row[1], row[2], row[3])
		}
	},
}

// YOLOv8 has a column for each cell: centre, size, and the score of each class.
var YOLOv8 = &Layout{
	Name: "yolov8", Reads: "1 x (4 + classes) x cells",
	Fit: func(outputs []frame.Output) (int, bool) {
		rows, cells := table(outputs[0])
		return rows - 4, rows > 4 && cells > 0 && len(outputs[0].Shape) == 3 && len(outputs) == 1
	},
	usual: func(outputs []frame.Output, input image.Point) bool {
		_, cells := table(outputs[0])
		return isPyramid(cells, input)
	},
	decode: func(d *Decoder, outputs []frame.Output) {
		_, cells := table(outputs[0])
		data := outputs[0].Data
		d.bestOfPlanes(data[4*cells:], cells)
		for i, score := range d.scores {
			if d.passes(score) {
				d.addCentred(int(d.classes[i]), score, data[i], data[cells+i], data[2*cells+i], data[3*cells+i])
			}
		}
	},
}

// EndToEnd has a row for each finished detection: corners, score and class as Ultralytics
// exports them, or picture, corners, class and score as YOLOv7 does.
var EndToEnd = &Layout{
	Name: "yolo-end2end", Reads: "1 x detections x 6, or detections x 7", Final: true,
	Fit: func(outputs []frame.Output) (int, bool) {
		_, columns := table(outputs[0])
		return 0, len(outputs) == 1 && (columns == 6 || columns == 7 && len(outputs[0].Shape) == 2)
	},
	usual: func(outputs []frame.Output, input image.Point) bool {
		rows, _ := table(outputs[0])
		const byDefault = 300
		return rows == byDefault || (rows != 1 || len(outputs[0].Shape) == 3) && !YOLOv5.usual(outputs, input)
	},
	decode: func(d *Decoder, outputs []frame.Output) {
		_, columns := table(outputs[0])
		for row := range slices.Chunk(outputs[0].Data, columns) {
			class, score := row[5], row[4]
			if columns == 7 {
				row, score = row[1:], row[6]
			}
			if class >= 0 { // some exports pad with -1
				d.add(int(class), score, row[0], row[1], row[2], row[3])
			}
		}
	},
}

// isPyramid reports whether two or more grids over the input, each half as fine as the one before,
// have so many cells.
func isPyramid(cells int, input image.Point) bool {
	for finest := 4; finest <= 16; finest *= 2 {
		sum := 0
		for stride := finest; stride <= 128; stride *= 2 {
			if sum += ceilDiv(input.X, stride) * ceilDiv(input.Y, stride); sum == cells && stride > finest {
				return true
			}
		}
	}
	return false
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }
