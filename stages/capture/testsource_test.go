package capture

import (
	"bytes"
	"image"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

func TestThePictureIsAsAssumedInEveryFormat(t *testing.T) {
	for pixel := frame.RGB; pixel < frame.Tensor; pixel++ {
		for _, size := range []image.Point{{322, 241}, {33, 600}} {
			s := Test{Format: pixel, Size: size, Frames: 1, Pattern: Red, Live: notLive}
			want, info, err := s.Assume(nil)
			got := play(t, s)
			if err != nil || got.shots[0].Format != want || want.Pixel != pixel || want.Size != size || got.info.Copies != 0 || got.info.Clock != info.Clock {
				t.Errorf("got %s with %+v, assumed %s with %+v and %v", got.shots[0].Format, got.info, want, info, err)
			}
			if pixel != frame.Gray8 && pixel != frame.Gray16 {
				wantBytes(t, throughGraph(t, s)[0][0].pixels, bytes.Repeat([]byte{255, 0, 0}, size.X*size.Y), 3)
			}
		}
	}
	_, err := try(t, Test{Format: frame.Tensor})
	wantError(t, err, "tensor")
}

func TestOnlyStillPatternsStandStill(t *testing.T) {
	seen := map[string]Pattern{}
	for pattern := range Pattern(len(Moving.Choices())) {
		got := play(t, Test{Size: image.Pt(128, 96), Pattern: pattern, Frames: 3, Live: notLive}).shots
		if bytes.Equal(got[0].pixels, got[2].pixels) != (pattern >= Black) {
			t.Errorf("%s is wrong about moving", pattern)
		}
		if twin, ok := seen[string(got[2].pixels)]; ok {
			t.Errorf("%s looks like %s", pattern, twin)
		}
		seen[string(got[2].pixels)] = pattern
	}
}

func TestBlackIsDrawnOnceAndNotPaced(t *testing.T) {
	r := start(t, Test{Size: tiny, Format: frame.RGB, Pattern: Black, FPS: 0.01, Live: notLive})
	var first *frame.Frame
	for i := range 1000 {
		f, err := r.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if i == 0 {
			first = f.Retain()
			defer first.Release()
			wantBytes(t, snap(f).pixels, make([]byte, 64*48*3), 0)
		}
		if &f.Planes[0].Data[0] != &first.Planes[0].Data[0] || f.Time != time.Duration(i)*100*time.Second {
			t.Fatalf("frame %d, at %v, is new or mistimed", i, f.Time)
		}
		f.Release()
	}
}
