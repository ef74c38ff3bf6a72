package monitor

import (
	"encoding/binary"
	"image"

	"github.com/eglpipe/eglpipe/frame"
)

// maxSide bounds a preview's width and height.
const maxSide = 960

// render makes any frame in host memory a small picture, with a remark if that took a choice.
func render(f *frame.Frame) (_ image.Image, remark string, _ error) {
	switch pixel := f.Format.Pixel; {
	case pixel.IsBayer():
		return renderRaw(f), "raw samples, one pixel for each 2x2", nil
	case pixel == frame.Gray16 || pixel == frame.Tensor:
		picture, remark := renderNumbers(f)
		return picture, remark, nil
	}
	picture, err := shrink(f).Image()
	if straight, ok := picture.(*image.NRGBA); ok {
		picture = (*image.RGBA)(straight) // the encoder's fast path, which leaves alpha out
	}
	return picture, "", err
}

// fit returns the least whole factor that brings a size within maxSide, and the size then.
func fit(size image.Point) (factor int, fitted image.Point) {
	factor = (max(size.X, size.Y) + maxSide - 1) / maxSide
	return factor, size.Add(image.Pt(factor-1, factor-1)).Div(factor)
}

// shrink averages blocks of samples in each plane, which is far quicker than decoding them all.
func shrink(f *frame.Frame) *frame.Frame {
	factor, size := fit(f.Format.Size)
	if factor == 1 {
		return f
	}
	small, unit := &frame.Frame{Format: f.Format}, f.Format
	small.Format.Size, unit.Size = size, image.Pt(1, 1)
	wide := f.Format.Pixel == frame.P010 || f.Format.Pixel == frame.I420P10
	for i := range f.Format.Pixel.Planes() {
		fromBytes, fromRows := f.Format.Plane(i)
		toBytes, toRows := small.Format.Plane(i)
		small.Planes[i] = frame.Plane{Data: make([]byte, toBytes*toRows), Pitch: toBytes}
		group, _ := unit.Plane(i) // the samples of a row repeat after this many bytes
		samples := fromBytes
		if wide {
			group, samples = group/2, samples/2
		}
		columns := make([]uint32, samples)
		for y := range toRows {
			clear(columns)
			for k := range factor {
				addRow(columns, f.Row(i, min(y*factor+k, fromRows-1)), wide)
			}
			averageRow(small.Row(i, y), columns, group, factor, wide)
		}
	}
	return small
}

func addRow(columns []uint32, row []byte, wide bool) {
	if wide {
		for x := range columns {
			columns[x] += uint32(binary.LittleEndian.Uint16(row[2*x:]))
		}
		return
	}
	for x, v := range row[:len(columns)] {
		columns[x] += uint32(v)
	}
}

func averageRow(to []byte, columns []uint32, group, factor int, wide bool) {
	last, area := len(columns)-group, uint32(factor*factor)
	for first := 0; len(to) > 0; first += group * factor {
		for c := range group {
			sum := area / 2
			for k := range factor {
				sum += columns[min(first+k*group, last)+c]
			}
			if wide {
				binary.LittleEndian.PutUint16(to, uint16(sum/area))
				to = to[2:]
			} else {
				to[0], to = byte(sum/area), to[1:]
			}
		}
	}
}
