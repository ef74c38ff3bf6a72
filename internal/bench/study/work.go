package study

import (
	_ "embed"
	"image"
	"math/rand/v2"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

//go:embed study.ptx
var ptx []byte

// work is a kernel of study.cu, with how to launch it and how to check what it made.
type work struct {
	kernel  *frame.Kernel
	shape   func(side int) frame.Shape
	correct func(a, b, c []float32, side int) bool
}

var multiply = work{
	kernel: &frame.Kernel{Name: "multiply", PTX: ptx},
	shape: func(side int) frame.Shape {
		return frame.Shape{Work: image.Pt(side/4, side/4), Block: image.Pt(16, 16), Grid: image.Pt(side/64, side/64)}
	},
	// Freivalds's check: any wrong number shows in the product with a random vector.
	correct: func(a, b, c []float32, side int) bool {
		v := make([]float64, side)
		for i := range v {
			v[i] = float64(1 + rand.IntN(1<<16))
		}
		return slices.Equal(times(c, v), times(a, times(b, v)))
	},
}

var stream = work{
	kernel: &frame.Kernel{Name: "stream", PTX: ptx},
	shape: func(side int) frame.Shape {
		threads := side * side / 4
		return frame.Shape{Work: image.Pt(threads, 1), Block: image.Pt(256, 1), Grid: image.Pt(threads/256, 1)}
	},
	correct: func(a, b, c []float32, _ int) bool {
		for i, v := range c {
			if v != a[i]+2*b[i] {
				return false
			}
		}
		return true
	},
}

func times(matrix []float32, v []float64) []float64 {
	out := make([]float64, len(v))
	for row := range out {
		for i, m := range matrix[row*len(v):][:len(v)] {
			out[row] += float64(m) * v[i]
		}
	}
	return out
}

// randomMatrix holds whole numbers so small that no sum is rounded, in any order.
func randomMatrix(side int) []float32 {
	m := make([]float32, side*side)
	for i := range m {
		m[i] = float32(rand.IntN(15) - 7)
	}
	return m
}
