package egl_test

import (
	"bytes"
	"context"
	"errors"
	"image"
	"testing"

	"github.com/go-gl/gl/v3.1/gles2"
	"go.uber.org/goleak"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var rgba = frame.Format{Pixel: frame.RGBA, Size: image.Pt(322, 241)}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		ok(t, err)
		return value
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func closing(t *testing.T, close func() error) {
	t.Cleanup(func() {
		if err := close(); err != nil {
			t.Error(err)
		}
	})
}

func newContext(t *testing.T) *egl.Context {
	c := must(must(egl.Open())(t).NewContext())(t)
	closing(t, c.Close)
	ok(t, gles2.InitWithProcAddrFunc(egl.ProcAddress))
	return c
}

// readImage reads an image through a context that shares nothing with its maker.
func readImage(t *testing.T, img *egl.Image, size image.Point) []byte {
	pixels := make([]byte, 4*size.X*size.Y)
	ok(t, newContext(t).Do(func() error {
		var texture, framebuffer uint32
		gles2.GenTextures(1, &texture)
		gles2.BindTexture(gles2.TEXTURE_2D, texture)
		err := img.Bind()
		gles2.GenFramebuffers(1, &framebuffer)
		gles2.BindFramebuffer(gles2.FRAMEBUFFER, framebuffer)
		gles2.FramebufferTexture2D(gles2.FRAMEBUFFER, gles2.COLOR_ATTACHMENT0, gles2.TEXTURE_2D, texture, 0)
		gles2.ReadPixels(0, 0, int32(size.X), int32(size.Y), gles2.RGBA, gles2.UNSIGNED_BYTE, gles2.Ptr(pixels))
		return err
	}))
	return pixels
}

func TestImageCrossesContextsAtAnyPitch(t *testing.T) {
	img := must(newContext(t).NewImage(rgba.Size))(t)
	closing(t, img.Close)
	for _, pad := range []int{0, 1, 4, 57} {
		want, rowBytes := rig.Noise(rgba, byte(pad)).Planes[0], 4*rgba.Size.X
		var padded []byte
		for y := range rgba.Size.Y {
			padded = append(append(padded, want[y*rowBytes:][:rowBytes]...), make([]byte, pad)...)
		}
		ok(t, img.Upload(padded[:len(padded)-pad], rowBytes+pad))
		if !bytes.Equal(readImage(t, img, rgba.Size), want) {
			t.Errorf("with %d bytes of padding, the other context sees other pixels", pad)
		}
	}
	if err := img.Upload(make([]byte, 100), 4*rgba.Size.X); err == nil {
		t.Error("too few bytes were uploaded")
	}
}

func TestImageIsAnArrayToCUDA(t *testing.T) {
	g := newGPU(t)
	img := must(newContext(t).NewImage(rgba.Size))(t)
	closing(t, img.Close)
	array := &frame.Frame{Format: rgba, Buffer: frame.Buffer{Memory: frame.DeviceMemory}}
	array.Planes[0] = must(img.CUDA())(t)

	fromGL, fromCUDA := rig.Noise(rgba, 1), rig.Noise(rgba, 2)
	ok(t, img.Upload(fromGL.Planes[0], 4*rgba.Size.X))
	g.expect(t, array, fromGL)
	g.copy(t, array, fromCUDA.Frame())
	if !bytes.Equal(readImage(t, img, rgba.Size), fromCUDA.Planes[0]) {
		t.Error("GL does not see what CUDA wrote")
	}
}

func TestContextsNestAndSyncsCrossThreads(t *testing.T) {
	outer, inner, display := newContext(t), newContext(t), must(egl.Open())(t)
	var fence egl.Sync
	ok(t, outer.Do(func() (err error) {
		texture := must(egl.NewTexture(image.Pt(4, 4)))(t)
		ok(t, inner.Do(func() error {
			if gles2.IsTexture(texture.Name) {
				t.Error("the inner context has the outer's texture")
			}
			return nil
		}))
		if !gles2.IsTexture(texture.Name) {
			t.Error("the outer context was not restored")
		}
		fence, err = display.NewSync()
		return err
	}))
	if _, err := egl.Current(); err == nil {
		t.Error("a context is still current")
	}
	if _, err := display.NewSync(); err == nil {
		t.Error("a fence was set without a context")
	}
	waited := make(chan error)
	go func() { waited <- fence.Wait(context.Background()) }()
	ok(t, errors.Join(<-waited, fence.Close()))
}

func TestStreamsExistOnlyWhereTheDriverHasThem(t *testing.T) {
	display := must(egl.Open())(t)
	s, err := display.NewStream(egl.StreamOptions{Reuse: true})
	if display.HasExtension("EGL_KHR_stream") {
		ok(t, err)
		ok(t, s.Close())
	} else if !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v from a driver without streams", err)
	}
}
