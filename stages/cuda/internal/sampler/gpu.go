package sampler

// #include "gpu.h"
import "C"

import (
	"image"
	"math"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// cells shares the target out among a GPU's threads: first for any memory, where each takes
// a tile, and then for plain memory, where the tuned code takes all the whole cells it can.
func (j Job) cells(a *C.Args, variant C.int) [2]C.Cells {
	tiles := C.Cells{across: a.tiles_x, down: a.tiles_y, tiles_x: 1, tiles_y: 1, tuned: box(image.Rectangle{})}
	cell, inside := C.sampler_cell(variant), j.Map.window
	if j.Map.filter == Copy {
		inside = image.Rectangle{Max: j.To.Size}
	} else if j.Map.taps.Dx() < 2 || j.Map.taps.Dy() < 2 {
		cell = C.Cell{} // the tuned code always reads two taps each way
	}
	if cell.width == 0 {
		return [2]C.Cells{tiles, tiles}
	}
	width, height := int(cell.width), int(cell.height)
	whole := image.Rectangle{
		Min: image.Pt((inside.Min.X+width-1)/width, (inside.Min.Y+height-1)/height),
		Max: image.Pt(inside.Max.X/width, inside.Max.Y/height),
	}
	return [2]C.Cells{tiles, {
		across: (a.tiles_x-1)/cell.tiles_x + 1, down: (a.tiles_y-1)/cell.tiles_y + 1,
		tiles_x: cell.tiles_x, tiles_y: cell.tiles_y, tuned: box(whole),
	}}
}

// block is zero where the device's own will do. Where a row of the target runs steeply through
// the source, 32 wide cells in a line would each read another row, so they form a patch.
func (j Job) block() image.Point {
	steep := func(w warp) bool { return 4*math.Abs(w.step.Matrix[1][0]) > math.Abs(w.step.Matrix[0][0]) }
	if wide := j.To.Pixel == frame.Gray8 || j.To.Pixel.IsYUV(); wide && slices.ContainsFunc(j.Map.warps, steep) {
		return image.Pt(8, 16)
	}
	return image.Point{}
}

// fold works out, in float64, what the tuned code would otherwise repeat for every pixel.
func (j Job) fold(w *C.Warp) C.Folded {
	f := C.Folded{lens: w.lens, d: w.d, swap: flag(pixels[j.From.Pixel].swapped != pixels[j.To.Pixel].swapped)}
	j.foldColor(&f)
	last := j.Map.taps.Max.Sub(image.Pt(1, 1))
	if len(j.Map.warps) == 0 {
		f.x, f.y = j.Map.x.shortOf(last.X).inPlaceUnits(), j.Map.y.shortOf(last.Y).inPlaceUnits()
		return f
	}
	warp := j.Map.warps[0]
	fromSquare := foldSquare(&f.from_target, j.Map.x, j.Map.y, [2]float64{})
	if len(j.Map.warps) > 1 {
		f.has_front = 1
		warp.foldPlane(&f.front_ray, fromSquare)
		fromSquare = warp.foldPicture(&f.front_reach, &f.from_front)
		warp = j.Map.warps[1]
	}
	if warp.step.Lens == nil {
		warp.foldPlane(&f.ray, fromSquare)
	} else {
		warp.foldLens(&f, fromSquare)
	}
	warp.x, warp.y = warp.x.shortOf(last.X), warp.y.shortOf(last.Y)
	warp.foldPicture(&f.reach, &f.from_picture)
	f.x, f.y = warp.x.fromSquare(), warp.y.fromSquare()
	return f
}

func (j Job) foldColor(f *C.Folded) {
	const level = 0x1p-133 // 1 as a Level of gpu_machine.h
	const top = 255
	gain, offset, black := j.tint()
	for i, shift := range gain.Apply(black) {
		narrow(f.tint[i][:], []float64{gain[i][0] / level / top, gain[i][1] / level / top, gain[i][2] / level / top, -shift / top})
		f.black[i] = C.float((shift + offset[i]) / top)
		f.scale[i], f.offset[i] = C.float(j.Numbers.Scale[i]*top), C.float(j.Numbers.Offset[i])
	}
}

// foldSquare stores the way of a point, counted from origin, along two axes as far as a square
// from 0 to 1. It returns the rest of the way.
func foldSquare(to *[2][2]C.float, x, y axis, origin [2]float64) frame.Matrix {
	rest := frame.Identity()
	for i, a := range []axis{x, y} {
		first, second := a.split()
		narrow(to[i][:], []float64{first.scale, first.offset + origin[i]*first.scale})
		rest[i][i], rest[i][2] = second.scale, second.offset
	}
	return rest
}

func (w warp) middle() [2]float64 {
	return [2]float64{float64(w.size.X-1) / 2, float64(w.size.Y-1) / 2}
}

// foldPicture is foldSquare for a point that is counted from the middle of the picture.
func (w warp) foldPicture(reach *[2]C.float, to *[2][2]C.float) frame.Matrix {
	middle := w.middle()
	narrow(reach[:], []float64{middle[0] + 1, middle[1] + 1})
	return foldSquare(to, w.x, w.y, middle)
}

func (w warp) foldPlane(to *[3][3]C.float, fromSquare frame.Matrix) {
	middle := w.middle()
	for i, row := range shift(-middle[0], -middle[1]).Mul(w.step.Matrix).Mul(fromSquare) {
		narrow(to[i][:], row[:])
	}
}

func (w warp) foldLens(f *C.Folded, fromSquare frame.Matrix) {
	ray, k := w.step.Matrix.Mul(fromSquare), w.step.Lens.K
	// A ray's length means nothing, so any that keeps z below 1 will do.
	length := 2 * (math.Abs(ray[2][0]) + math.Abs(ray[2][1]) + math.Abs(ray[2][2]))
	turns := [...]float64{ray[0][1], ray[1][0], ray[2][0], ray[2][1], k[0][1], k[1][0]}
	if f.lens == C.LENS_POLYNOMIAL && f.has_front == 0 && turns == [len(turns)]float64{} && ray[2][2] > 0 {
		f.upright, length = 1, ray[2][2]
	}
	for i, row := range ray {
		narrow(f.ray[i][:], []float64{row[0] / length, row[1] / length, row[2] / length})
	}
	for i, middle := range w.middle() {
		narrow(f.k[i][:], []float64{k[i][0], k[i][1], k[i][2] - middle})
	}
}

// fromSquare returns the second half of an axis that ends in the source.
func (a axis) fromSquare() C.Axis {
	_, second := a.split()
	out := second.inPlaceUnits()
	// The kernel reads outside the source if rounding takes it past the end.
	for out.scale = out.high - out.low; out.scale+out.offset > out.high; {
		out.scale = C.float(math.Nextafter32(float32(out.scale), 0))
	}
	return out
}

// split returns an axis that is held between 0 and 1, and one that goes on from there.
func (a axis) split() (first, second axis) {
	length := a.high - a.low
	if length > 0 {
		first = axis{a.scale / length, (a.offset - a.low) / length, 0, 1}
	}
	return first, axis{length, a.low, a.low, a.high}
}

// shortOf returns an axis that ends one float32 before a pixel, if not sooner.
func (a axis) shortOf(pixel int) axis {
	end := float64(math.Nextafter32(float32(pixel), 0))
	a.low, a.high = min(a.low, end), min(a.high, end)
	return a
}

func (a axis) inPlaceUnits() C.Axis {
	const unit = 1.0 / (1 << C.PLACE_SHIFT)
	return axis{a.scale * unit, a.offset * unit, a.low * unit, a.high * unit}.args()
}
