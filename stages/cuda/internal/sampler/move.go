package sampler

import (
	"image"

	"github.com/eglpipe/eglpipe/frame"
)

// Move is a map that changes no pixel: back is a crop, a quarter turn, a flip or several of
// these, and takes each pixel of the target to one of the source.
func Move(back frame.Matrix, target image.Point) Map {
	first, last := back.Apply([3]float64{0, 0, 1}), back.Apply([3]float64{float64(target.X - 1), float64(target.Y - 1), 1})
	from := image.Rect(int(first[0]), int(first[1]), int(last[0]), int(last[1]))
	from.Max = from.Max.Add(image.Pt(1, 1))
	inner := Scale(from, image.Rectangle{Max: from.Size()}, Bilinear)
	m := inner
	if back[0][0] != 1 || back[1][1] != 1 {
		m = Warp(frame.Step{Matrix: shift(float64(-from.Min.X), float64(-from.Min.Y)).Mul(back)}, from.Size(), target)
		m.taps, m.warps[0].x, m.warps[0].y, m.warps[0].square = from, inner.x, inner.y, true
	}
	m.move = &back
	return m
}

// Moves reports whether the job only moves the samples of each plane about, and gives the matrix.
func (j Job) Moves() (back frame.Matrix, ok bool) {
	if j.Map.move == nil || j.From.Pixel != j.To.Pixel || j.From.Color != j.To.Color {
		return back, false
	}
	back = *j.Map.move
	// Subsampled chroma moves as it is if the target starts on the corner of a 2x2 block.
	startsEven := func(i int) bool { return (int(back[i][2])%2 == 0) == (back[i][0]+back[i][1] > 0) }
	return back, !j.From.Pixel.IsYUV() || startsEven(0) && startsEven(1)
}

func shift(x, y float64) frame.Matrix { return frame.Matrix{{1, 0, x}, {0, 1, y}, {0, 0, 1}} }
