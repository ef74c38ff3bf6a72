package sampler

import (
	"image"
	"math/rand/v2"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
)

// The GPU's tuned code checks no bounds: it reads the pixel at a place and the next one.
func TestFoldedPlacesLeaveRoomForTheFarTap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	side := func() int { return 2 + r.IntN(1<<r.IntN(14)) }
	rectangle := func() image.Rectangle { return image.Rect(0, 0, side(), side()) }
	for range 5000 {
		taps, between := rectangle().Add(image.Pt(r.IntN(2)*side(), r.IntN(2)*side())), rectangle()
		j := Job{From: frame.Format{Pixel: frame.RGBA}, To: frame.Format{Pixel: frame.RGBA}, Map: Scale(taps, between, Bilinear)}
		lens := r.IntN(2) == 0
		if lens {
			step := frame.Step{Matrix: frame.Identity(), Lens: &frame.Camera{Size: between.Max, K: frame.Identity()}}
			var ok bool
			if j.Map, ok = j.Map.then(Warp(step, between.Max, between.Max), between); !ok {
				t.Fatalf("%v to %v takes no lens", taps, between)
			}
		}
		f := j.args().folded
		first, last := [...]float32{float32(f.x.low), float32(f.y.low)}, [...]float32{float32(f.x.high), float32(f.y.high)}
		if lens {
			first, last = [...]float32{float32(f.x.offset), float32(f.y.offset)}, [...]float32{float32(f.x.offset + f.x.scale), float32(f.y.offset + f.y.scale)}
		}
		pixel := func(place [2]float32) image.Point { return image.Pt(int(place[0]*0x1p22), int(place[1]*0x1p22)) }
		if read := (image.Rectangle{Min: pixel(first), Max: pixel(last).Add(image.Pt(2, 2))}); read.Empty() || !read.In(taps) {
			t.Fatalf("%v to %v (lens: %t) reads %v", taps, between, lens, read)
		}
	}
}
