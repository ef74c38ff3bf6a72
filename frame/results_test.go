package frame_test

import (
	"image"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
)

func TestABoxInALetterboxsBarsIsCutAtTheSourcesEdge(t *testing.T) {
	// 200x100 is halved into the middle of 100x100, between bars of 25 rows.
	v := frame.View{SourceSize: image.Pt(200, 100), Steps: []frame.Step{{Matrix: frame.Matrix{{2, 0, 0.5}, {0, 2, -49.5}, {0, 0, 1}}}}}
	if got, want := v.BoxToSource(frame.Box{9.5, 10, 19.5, 29.5}), (frame.Box{19.5, -0.5, 39.5, 9.5}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
