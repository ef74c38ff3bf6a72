package frame

import (
	"fmt"
	"slices"

	"github.com/eglpipe/eglpipe/internal/enum"
)

// BayerPattern names the colours of a raw frame's top-left 2x2 pixels, row by row. The zero
// value means "not set".
type BayerPattern uint8

// The Bayer patterns.
const (
	RGGB BayerPattern = iota + 1
	BGGR
	GRBG
	GBRG
)

// Choices lists the names that a file may use, indexed by value.
func (BayerPattern) Choices() []string { return []string{"auto", "rggb", "bggr", "grbg", "gbrg"} }

// String returns the name that Choices has for the value.
func (b BayerPattern) String() string { return enum.Name(b) }

var bayerDepths = [...]int{8, 10, 12, 14, 16}

// Bayer returns the format of a raw frame, such as bayer_rggb10, with 8, 10, 12, 14 or 16
// bits. More than 8 lie at the bottom of a 16-bit word. Any other request gives zero.
func Bayer(pattern BayerPattern, bits int) Pixel {
	depth := slices.Index(bayerDepths[:], bits)
	if depth < 0 || pattern < RGGB || pattern > GBRG {
		return 0
	}
	return firstBayer + Pixel(depth*int(GBRG)) + Pixel(pattern-RGGB)
}

// IsBayer reports whether each pixel has one colour, as a sensor gives it.
func (p Pixel) IsBayer() bool {
	return p >= firstBayer && int(p-firstBayer) < len(bayerDepths)*int(GBRG)
}

// Bayer returns what [Bayer] makes the format from, or zeros if it is not raw.
func (p Pixel) Bayer() (pattern BayerPattern, bits int) {
	if !p.IsBayer() {
		return 0, 0
	}
	n := BayerPattern(p - firstBayer)
	return RGGB + n%GBRG, bayerDepths[n/GBRG]
}

func bayerShapes() (shapes []pixelShape) {
	for p := firstBayer; p.IsBayer(); p++ {
		pattern, bits := p.Bayer()
		shapes = append(shapes, pixelShape{fmt.Sprint("bayer_", pattern.String(), bits), false, []planeShape{{ceilDiv(bits, 8), 1, 1}}})
	}
	return shapes
}
