package sampler

// #include "gpu.h"
import "C"

import (
	"image"
	"math"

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

// fold works out, in float64, what the tuned code would otherwise repeat for every pixel.
func (j Job) fold(w *C.Warp) C.Folded {
	f := C.Folded{lens: w.lens, d: w.d, swap: flag(pixels[j.From.Pixel].swapped != pixels[j.To.Pixel].swapped)}
	j.foldColor(&f)
	last := j.Map.taps.Max.Sub(image.Pt(1, 1))
	if j.Map.warp == nil {
		f.x, f.y = j.Map.x.shortOf(last.X).inPlaceUnits(), j.Map.y.shortOf(last.Y).inPlaceUnits()
		return f
	}
	j.Map.foldRays(&f)
	f.x, f.y = j.Map.warp.foldPicture(&f, 0, last.X), j.Map.warp.foldPicture(&f, 1, last.Y)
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

func (m Map) foldRays(f *C.Folded) {
	fromSquare := frame.Identity()
	for i, a := range []axis{m.x, m.y} {
		first, second := a.split()
		narrow(f.from_target[i][:], []float64{first.scale, first.offset})
		fromSquare[i][i], fromSquare[i][2] = second.scale, second.offset
	}
	ray, k := m.warp.step.Matrix.Mul(fromSquare), m.warp.step.Lens.K
	// A ray's length means nothing, so any that keeps z below 1 will do.
	length := 2 * (math.Abs(ray[2][0]) + math.Abs(ray[2][1]) + math.Abs(ray[2][2]))
	turns := [...]float64{ray[0][1], ray[1][0], ray[2][0], ray[2][1], k[0][1], k[1][0]}
	if f.lens == C.LENS_POLYNOMIAL && turns == [len(turns)]float64{} && ray[2][2] > 0 {
		f.upright, length = 1, ray[2][2]
	}
	for i, row := range ray {
		narrow(f.ray[i][:], []float64{row[0] / length, row[1] / length, row[2] / length})
	}
}

// foldPicture does x for i = 0 and y for 1, and returns the axis that ends in the source.
func (w *warp) foldPicture(f *C.Folded, i, lastTap int) C.Axis {
	camera := w.step.Lens
	middle, k := float64([]int{camera.Size.X, camera.Size.Y}[i]-1)/2, camera.K[i]
	narrow(f.k[i][:], []float64{k[0], k[1], k[2] - middle})
	f.reach[i] = C.float(middle + 1)
	first, second := []axis{w.x, w.y}[i].shortOf(lastTap).split()
	narrow(f.from_picture[i][:], []float64{first.scale, first.offset + middle*first.scale})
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
