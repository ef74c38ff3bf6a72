package cuda

import (
	"cmp"
	"image"
	"math"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda/internal/sampler"
)

// Warp moves pixels by an affine or a perspective matrix.
type Warp struct {
	Matrix [][]float64 `key:"matrix" required:"true" doc:"Takes a pixel (x, y, 1) of the input to the output: two rows of three numbers, or three rows for perspective."`
	Size   image.Point `key:"size" default:"the input's" doc:"The size of the output."`
}

// Spec implements [pipeline.Stage].
func (Warp) Spec() pipeline.Spec {
	return pipeline.Spec{
		Type:   "warp",
		Doc:    "Moves pixels by an affine or a perspective matrix, as OpenCV's warpAffine and warpPerspective do. Pixels from outside the frame are black.",
		Device: device.Open,
	}
}

// Validate checks that the matrix has its shape and an inverse.
func (w Warp) Validate() error {
	_, err := w.back()
	return err
}

// Plan implements [pipeline.Operator].
func (w Warp) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	back, err := w.back()
	if err != nil {
		return pipeline.Contract{}, err
	}
	size := cmp.Or(w.Size, in[0].Format.Size)
	return remap(in[0], sampler.Warp(frame.Step{Matrix: back}, in[0].Format.Size, size), back, size)
}

// back leads from the output to the input. The largest number of its last row is 1.
func (w Warp) back() (frame.Matrix, error) {
	m := frame.Identity()
	if len(w.Matrix) < 2 || len(w.Matrix) > 3 || slices.ContainsFunc(w.Matrix, func(row []float64) bool { return len(row) != 3 }) {
		return m, pipeline.KeyErrorf("matrix", "matrix needs two or three rows of three numbers each, such as [[1, 0, 20], [0, 1, 10]]")
	}
	for i, row := range w.Matrix {
		copy(m[i][:], row)
	}
	back, ok := m.Inverse()
	if !ok || flattens(m) {
		return m, pipeline.KeyErrorf("matrix", "matrix is singular: it flattens the picture to a line or a point; check that no row or column is zero, or follows from the others")
	}
	unit := slices.MaxFunc(back[2][:], func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) })
	for i := range 9 {
		v := &back[i/3][i%3]
		if *v /= unit; !(math.Abs(*v) < 1e12) {
			return m, pipeline.KeyErrorf("matrix", "matrix is as good as singular: it shrinks or shifts the picture out of sight; check its numbers, which count pixels")
		}
	}
	return back, nil
}

// flattens reports whether the determinant is no more than the rounding of its terms, as it is
// for rows of 0.1, 0.2 and 0.3, 0.6.
func flattens(m frame.Matrix) bool {
	var det, size float64
	for i := range 3 {
		plus, minus := m[0][i]*m[1][(i+1)%3]*m[2][(i+2)%3], m[0][i]*m[1][(i+2)%3]*m[2][(i+1)%3]
		det, size = det+plus-minus, size+math.Abs(plus)+math.Abs(minus)
	}
	return !(math.Abs(det) > 1e-9*size)
}
