package output

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
)

type npyFile struct{}

// An array has no colour order of its own, so it keeps the one that the graph chose.
func (npyFile) stores(p frame.Pixel) frame.Pixel {
	if p == frame.Tensor || p == frame.BGR || p == frame.BGRA {
		return p
	}
	return pngFile{}.stores(p)
}

func (npyFile) newEncoder() encoder {
	return func(w io.Writer, f *frame.Frame) error {
		_, err := w.Write(npyHeader(f))
		_, rows := f.Format.Plane(0)
		for y := 0; y < rows && err == nil; y++ {
			_, err = w.Write(f.Row(0, y))
		}
		return err
	}
}

// npyHeader follows version 1.0 of numpy.lib.format.
func npyHeader(f *frame.Frame) []byte {
	const (
		magic = "\x93NUMPY\x01\x00"
		align = 64 // of the data
	)
	dtype, shape := npyArray(f.Format)
	if f.Format.IsFloats() && f.View != nil && f.View.Depth != nil {
		shape = []int{f.Format.Size.Y, f.Format.Size.X}
	}
	axes := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", dtype, axes)
	text += strings.Repeat(" ", align-1-(len(magic)+2+len(text))%align) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(text))), text...)
}

func npyArray(f frame.Format) (dtype string, shape []int) {
	w, h := f.Size.X, f.Size.Y
	switch f.Pixel {
	case frame.Gray8:
		return "|u1", []int{h, w}
	case frame.Gray16:
		return "<u2", []int{h, w}
	case frame.Tensor:
		dtype = [...]string{frame.Float32: "<f4", frame.Float16: "<f2", frame.Uint8: "|u1"}[f.Tensor.DType]
		if f.Tensor.Layout == frame.NHWC {
			return dtype, []int{1, h, w, f.Tensor.Channels}
		}
		return dtype, []int{1, f.Tensor.Channels, h, w}
	}
	rowBytes, _ := f.Plane(0)
	return "|u1", []int{h, w, rowBytes / w}
}
