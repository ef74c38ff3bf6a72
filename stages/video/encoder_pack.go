package video

import (
	"reflect"

	"github.com/eglpipe/eglpipe/frame"
)

// packedAlign is that of the rows in GStreamer's default layout.
const packedAlign = 4

// newPacked returns a 4:2:0 frame with even sides in that layout.
func newPacked(format frame.Format) *frame.Frame {
	inGo := func(size int, _ frame.Memory) (frame.Block, error) { return frame.Block{Data: make([]byte, size)}, nil }
	buffer, _ := frame.NewBuffer(format, frame.Host, packedAlign, inGo) // which cannot fail
	return &frame.Frame{Format: format, Buffer: buffer}
}

// isPacked reports whether a frame lies as one of newPacked does.
func isPacked(f *frame.Frame) bool {
	for i := range f.Format.Pixel.Planes() {
		_, rows := f.Format.Plane(i)
		p := &f.Planes[i]
		if p.Pitch != f.Format.Pitch(i, packedAlign) || len(p.Data) != p.Pitch*rows || i > 0 && address(p.Data) != address(f.Planes[i-1].Data)+uintptr(len(f.Planes[i-1].Data)) {
			return false
		}
	}
	return true
}

func address(b []byte) uintptr { return reflect.ValueOf(&b[0]).Pointer() }

// pack copies a frame into one that may be a column and a row larger, and repeats its edge there.
func pack(dst, src *frame.Frame) {
	for i := range dst.Format.Pixel.Planes() {
		_, rows := dst.Format.Plane(i)
		_, given := src.Format.Plane(i)
		for y := range rows {
			row := dst.Row(i, y)
			if n := copy(row, src.Row(i, min(y, given-1))); n < len(row) { // only luma is ever short
				row[n] = row[n-1]
			}
		}
	}
}
