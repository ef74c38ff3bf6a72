package main

import (
	"cmp"
	"image"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/bench"
)

const (
	// margin is how many pixels along each side are not compared: libraries differ in their borders.
	margin = 16
	// strays is the share of samples that may differ by more than the tolerance. A warped
	// picture's outline takes 0.2%, and a mask flips wherever a mean is rounded another way.
	strays = 0.01
)

// task is a case as a peer needs it.
type task struct {
	Job                           string // such as "crop" or "median"
	Keys                          bench.Keys
	Width, Height, Bytes          int // Bytes of a pixel
	OutWidth, OutHeight, OutBytes int
	Matrix                        [3][3]float64
	Palette                       []byte // for colormap: the output's pixel for each level

	pictures [][]byte
}

// newTask takes a colour map's palette from our output, if there is one.
func newTask(c bench.Case, to frame.Format, ours []byte) task {
	k, from := c.Keys, c.From.Size
	t := task{
		Job: cmp.Or(k.Kind, k.Direction, k.Op, k.Method, k.Type), Keys: k, Matrix: c.Forward(to.Size), pictures: c.Pictures(),
		Width: from.X, Height: from.Y, Bytes: pixelBytes(c.From), OutWidth: to.Size.X, OutHeight: to.Size.Y, OutBytes: pixelBytes(to),
	}
	switch {
	case k.Flip != "":
		t.Job = "flip"
	case k.Degrees == 90:
		t.Job = "quarter"
	case k.Degrees != 0:
		t.Job = "turn"
	case len(k.Matrix) == 2:
		t.Job = "affine"
	case len(k.Matrix) == 3:
		t.Job = "perspective"
	case k.Type == "colormap":
		t.Palette = bench.Random(frame.Format{Pixel: to.Pixel, Size: image.Pt(256, 1)}, 3)
		for i := 0; i*t.OutBytes < len(ours); i++ {
			copy(t.Palette[int(t.pictures[0][i])*t.OutBytes:], ours[i*t.OutBytes:][:t.OutBytes])
		}
	}
	return t
}

func pixelBytes(f frame.Format) int { return f.Bytes() / (f.Size.X * f.Size.Y) }

// usualOutput is what the peers write where our stage is absent.
func usualOutput(c bench.Case) frame.Format {
	to := frame.Format{Pixel: c.From.Pixel, Size: cmp.Or(c.Keys.Size, c.From.Size)}
	if c.Keys.Degrees == 90 {
		to.Size = image.Pt(to.Size.Y, to.Size.X)
	}
	if c.Keys.Type == "debayer" || c.Keys.Type == "colormap" {
		to.Pixel = frame.RGBA
	}
	return to
}

// shareApart is the share of two pictures' samples, without alpha or the margin, that differ by
// more than the tolerance.
func shareApart(f frame.Format, a, b []byte) float64 {
	if len(a) != len(b) {
		return 1
	}
	size, apart := pixelBytes(f), 0
	for y := margin; y < f.Size.Y-margin; y++ {
		for i, end := (y*f.Size.X+margin)*size, ((y+1)*f.Size.X-margin)*size; i < end; i++ {
			if uint(int(a[i])-int(b[i])+tolerance) > 2*tolerance && (size != 4 || i%4 != 3) {
				apart++
			}
		}
	}
	return float64(apart) / float64((f.Size.X-2*margin)*(f.Size.Y-2*margin)*min(size, 3))
}
