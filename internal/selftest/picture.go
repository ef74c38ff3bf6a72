package selftest

import (
	"context"
	"fmt"
	"image"
	"io"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// frames is enough for every pool to use its buffers again.
const frames = 24

// size has rows that need padding, and an odd number of them.
var size = image.Pt(322, 241)

// colour is a pixel of the known picture. It differs from its neighbours and from frame to frame.
func colour(x, y, n int) [3]byte {
	return [3]byte{byte(x + 7*n), byte(3*y + 11*n), byte(x*y>>3 + 29*n)}
}

// compare checks the pixels of frame n, which at gives as red, green and blue.
func compare(n int, got image.Point, inverted bool, at func(x, y int) [3]byte) error {
	if got != size {
		return fmt.Errorf("frame %d is %dx%d, not %dx%d", n, got.X, got.Y, size.X, size.Y)
	}
	wrong, first := 0, ""
	for y := range size.Y {
		for x := range size.X {
			want := colour(x, y, n)
			if inverted {
				want = [3]byte{^want[0], ^want[1], ^want[2]}
			}
			if at(x, y) == want {
				continue
			}
			if wrong++; wrong == 1 {
				first = fmt.Sprintf("(%d, %d) is %v, not %v", x, y, at(x, y), want)
			}
		}
	}
	if wrong > 0 {
		return fmt.Errorf("frame %d has %d wrong pixels of %d; %s", n, wrong, size.X*size.Y, first)
	}
	return nil
}

// painter is the source of the known picture, as RGBA in ordinary memory.
type painter struct{}

func (painter) Spec() pipeline.Spec { return pipeline.Spec{Type: "picture"} }

func (painter) Open(context.Context, *pipeline.SourceEnv) (pipeline.Reader, error) {
	return &painting{}, nil
}

type painting struct{ next int }

func (p *painting) Read(context.Context) (*frame.Frame, error) {
	if p.next == frames {
		return nil, io.EOF
	}
	pixels := make([]byte, 0, 4*size.X*size.Y)
	for y := range size.Y {
		for x := range size.X {
			c := colour(x, y, p.next)
			pixels = append(pixels, c[0], c[1], c[2], 255)
		}
	}
	f := frame.Borrow(func(*frame.Frame) {})
	f.Format, f.Memory = frame.Format{Pixel: frame.RGBA, Size: size}, host
	f.Planes[0] = frame.Plane{Data: pixels, Pitch: 4 * size.X}
	f.Time, f.Captured = time.Duration(p.next)*time.Millisecond, time.Now()
	p.next++
	return f.Retain(), nil
}

func (*painting) Info() pipeline.SourceInfo   { return pipeline.SourceInfo{} }
func (*painting) Progress() pipeline.Progress { return pipeline.Progress{} }
func (*painting) Close() error                { return nil }
