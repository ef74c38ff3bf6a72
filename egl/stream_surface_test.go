package egl_test

import (
	"image"
	"testing"
	"time"

	"github.com/go-gl/gl/v3.1/gles2"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
)

func TestASurfaceReachesCUDAAsBGRAFromGLsLowestRow(t *testing.T) {
	g, format, ctx := newGPU(t), frame.Format{Pixel: frame.BGRA, Size: image.Pt(67, 35)}, within(t, 5*time.Second)
	gl := must(must(egl.Open())(t).NewContext())(t)
	closing(t, gl.Close)
	s := newStream(t, egl.StreamOptions{FIFO: 1})
	if _, err := s.ConnectSurface(gl, format.Size); err == nil {
		t.Fatal("a surface connects before its consumer")
	}
	consumer := must(s.ConnectConsumer(frame.DeviceMemory, g.stream.Handle()))(t)
	closing(t, consumer.Close)
	surface := must(s.ConnectSurface(gl, format.Size))(t)
	for shade := range 5 {
		ok(t, gl.Do(func() error {
			ok(t, gles2.InitWithProcAddrFunc(egl.ProcAddress))
			ok(t, surface.Bind())
			gles2.Enable(gles2.SCISSOR_TEST)
			for y := range format.Size.Y {
				gles2.Scissor(0, int32(y), int32(format.Size.X), 1)
				gles2.ClearColor(float32(y)/255, float32(shade)/255, 1, 0.2)
				gles2.Clear(gles2.COLOR_BUFFER_BIT)
			}
			return surface.Present()
		}))
		want := rig.NewPicture(format)
		for i := range format.Size.X * format.Size.Y {
			copy(want.Planes[0][4*i:], []byte{255, byte(shade), byte(i / format.Size.X), 51})
		}
		a := must(consumer.Acquire(ctx))(t)
		g.expect(t, seen(format, a), want)
		ok(t, consumer.Release(a))
	}
	ok(t, surface.Close())
	expectState(t, s, egl.StateDisconnected)
}
