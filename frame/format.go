package frame

import (
	"fmt"
	"image"

	"github.com/eglpipe/eglpipe/internal/enum"
)

// MaxSide is the largest width or height of a frame.
const MaxSide = 16384

// Format says how to read a frame's bytes. Formats can be compared with ==.
type Format struct {
	Pixel  Pixel
	Size   image.Point
	Color  Color        // set when Pixel is YUV
	Tensor TensorLayout // set when Pixel is Tensor
}

// Floats is the format with one float32 for each pixel: a tensor of one channel.
func Floats(size image.Point) Format {
	return Format{Pixel: Tensor, Size: size, Tensor: TensorLayout{Channels: 1}}
}

// IsFloats reports whether the bytes are those of [Floats], which either layout gives.
func (f Format) IsFloats() bool {
	return f.Pixel == Tensor && f.Tensor.Channels == 1 && f.Tensor.DType == Float32
}

// Plane returns the bytes in one row of plane i, without padding, and its row count.
// Chroma sizes round up.
func (f Format) Plane(i int) (rowBytes, rows int) {
	if t := f.Tensor; f.Pixel == Tensor {
		if t.Layout == NHWC {
			return f.Size.X * t.Channels * t.DType.Bytes(), f.Size.Y
		}
		return f.Size.X * t.DType.Bytes(), f.Size.Y * t.Channels
	}
	shape := pixels[f.Pixel].planes[i]
	return ceilDiv(f.Size.X, shape.across) * shape.bytes, ceilDiv(f.Size.Y, shape.down)
}

// Bytes is the size of one frame's samples, without padding.
func (f Format) Bytes() int {
	total := 0
	for i := range f.Pixel.Planes() {
		rowBytes, rows := f.Plane(i)
		total += rowBytes * rows
	}
	return total
}

// String describes the format as plans do, such as "nv12 1280x720 bt709 limited".
func (f Format) String() string {
	text := fmt.Sprintf("%s %dx%d", f.Pixel, f.Size.X, f.Size.Y)
	switch {
	case f.Pixel == Tensor:
		return fmt.Sprintf("%sx%d %s %s", text, f.Tensor.Channels, f.Tensor.Layout, f.Tensor.DType)
	case f.Pixel.IsYUV():
		return fmt.Sprintf("%s %s %s", text, f.Color.Matrix, f.Color.Range)
	}
	return text
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }

// Color says how YUV samples become RGB. It is zero for other pixels.
type Color struct {
	Matrix ColorMatrix
	Range  ColorRange
}

// ColorMatrix is a set of luma weights. A YUV frame never has the zero value, which
// means "as tagged" in a stage's settings.
type ColorMatrix uint8

// The colour matrices.
const (
	BT601 ColorMatrix = iota + 1
	BT709
	BT2020
)

// Choices lists the names that a file may use, indexed by value.
func (ColorMatrix) Choices() []string { return []string{"auto", "bt601", "bt709", "bt2020"} }

// String returns the name that Choices has for the value.
func (m ColorMatrix) String() string { return enum.Name(m) }

// ColorRange is the span of YUV samples. A YUV frame never has the zero value, which
// means "as tagged" in a stage's settings.
type ColorRange uint8

// The colour ranges.
const (
	LimitedRange ColorRange = iota + 1 // luma from 16 to 235, at 8 bits
	FullRange                          // luma from 0 to 255
)

// Choices lists the names that a file may use, indexed by value.
func (ColorRange) Choices() []string { return []string{"auto", "limited", "full"} }

// String returns the name that Choices has for the value.
func (r ColorRange) String() string { return enum.Name(r) }

// TensorLayout describes the numbers of a [Tensor] frame, whose rows have no padding.
type TensorLayout struct {
	Channels int
	Layout   Layout
	DType    DType
}

// Layout is the order of a tensor's axes.
type Layout uint8

// The tensor layouts.
const (
	NCHW Layout = iota // one channel after another
	NHWC               // channels side by side in each pixel
)

// Choices lists the names that a file may use, indexed by value.
func (Layout) Choices() []string { return []string{"nchw", "nhwc"} }

// String returns the name that Choices has for the value.
func (l Layout) String() string { return enum.Name(l) }

// DType is the type of a tensor's numbers.
type DType uint8

// The tensor number types.
const (
	Float32 DType = iota
	Float16
	Uint8
)

// Choices lists the names that a file may use, indexed by value.
func (DType) Choices() []string { return []string{"float32", "float16", "uint8"} }

// String returns the name that Choices has for the value.
func (d DType) String() string { return enum.Name(d) }

// Bytes is the size of one number.
func (d DType) Bytes() int { return [...]int{Float32: 4, Float16: 2, Uint8: 1}[d] }
