package monitor

import (
	"encoding/binary"
	"image"
	"image/color"

	"github.com/eglpipe/eglpipe/frame"
)

// renderRaw makes one pixel of each 2x2 cell of a Bayer frame, with no balance and no gamma.
func renderRaw(f *frame.Frame) image.Image {
	pattern, bits := f.Format.Pixel.Bayer()
	red := map[frame.BayerPattern]image.Point{frame.RGGB: {0, 0}, frame.GRBG: {1, 0}, frame.GBRG: {0, 1}, frame.BGGR: {1, 1}}[pattern]
	p, full := f.Planes[0], f.Format.Size
	at := func(x, y int) int {
		row, x := p.Data[min(y, full.Y-1)*p.Pitch:], min(x, full.X-1)
		if bits == 8 {
			return int(row[x])
		}
		return min(int(binary.LittleEndian.Uint16(row[2*x:]))>>(bits-8), 0xff)
	}
	factor, size := fit(image.Pt(max(full.X/2, 1), max(full.Y/2, 1)))
	picture := image.NewRGBA(image.Rectangle{Max: size})
	for y := range size.Y {
		for x := range size.X {
			rx, ry := 2*x*factor+red.X, 2*y*factor+red.Y
			picture.SetRGBA(x, y, color.RGBA{uint8(at(rx, ry)), uint8((at(rx^1, ry) + at(rx, ry^1)) / 2), uint8(at(rx^1, ry^1)), 0xff})
		}
	}
	return picture
}
