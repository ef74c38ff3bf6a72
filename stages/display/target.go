package display

import (
	"context"
	"errors"
	"image"

	"github.com/go-gl/gl/v3.1/gles2"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
)

// target owns one buffer of a shader's pool. Free enters the context itself, and the other
// calls need it.
type target interface {
	frame.Owner
	open(size image.Point) error
	// begin takes the buffer back from its readers, who have finished, for GL to draw on.
	begin() error
	// end follows the drawing. It sets the plane, unless that never changes.
	end(ctx context.Context, p *frame.Plane) error
}

// allocTarget makes a buffer whose pixels leave GL by v, and which CUDA can reach if arrays is set.
func (s *screen) allocTarget(size image.Point, v frame.Via, arrays bool) (b frame.Buffer, err error) {
	texture := textureTarget{screen: s}
	var t target
	switch b.Memory = frame.DeviceMemory; v {
	case frame.EGLImage:
		if b, err = s.AllocImage(frame.Format{Size: size}, arrays); err != nil {
			return b, err
		}
		t = &imageTarget{texture, b.Owner.(sharedImage).Image}
	case frame.GLInterop:
		t = &interopTarget{textureTarget: texture}
	case frame.EGLStream:
		t = &streamTarget{screen: s}
	default:
		t = &texture
	}
	if err := s.with(func() error { return t.open(size) }); err != nil {
		return frame.Buffer{}, errors.Join(err, t.Free())
	}
	b.Owner = t
	return b, nil
}

// textureTarget is a texture that only its own context can reach. Row 0 is the picture's top.
type textureTarget struct {
	screen *screen
	page   framebuffer
}

func (t *textureTarget) open(size image.Point) error { return t.page.fit(size) }

func (t *textureTarget) begin() error {
	gles2.BindFramebuffer(gles2.FRAMEBUFFER, t.page.name)
	return nil
}

func (*textureTarget) end(context.Context, *frame.Plane) error { return nil }

// Download implements [driver.Downloader].
func (t *textureTarget) Download(dst *frame.Frame) error {
	size, to := t.page.size(), &dst.Planes[0]
	gles2.BindFramebuffer(gles2.FRAMEBUFFER, t.page.name)
	gles2.PixelStorei(gles2.PACK_ROW_LENGTH, int32(to.Pitch/4))
	gles2.ReadPixels(0, 0, int32(size.X), int32(size.Y), gles2.RGBA, gles2.UNSIGNED_BYTE, gles2.Ptr(&to.Data[0]))
	gles2.PixelStorei(gles2.PACK_ROW_LENGTH, 0)
	return glError("read the frame back")
}

func (t *textureTarget) Free() error {
	return t.screen.with(func() error {
		t.page.delete()
		return nil
	})
}

// imageTarget is a texture whose storage is an EGLImage.
type imageTarget struct {
	textureTarget
	*egl.Image
}

func (t *imageTarget) open(size image.Point) error {
	texture := egl.Texture{Name: newTextureName(gles2.TEXTURE_2D), Size: size}
	return errors.Join(t.Bind(), t.page.attach(texture))
}

func (t *imageTarget) Free() error { return errors.Join(t.textureTarget.Free(), t.Close()) }
