package display

import (
	"fmt"
	"image"

	"github.com/go-gl/gl/v3.1/gles2"

	"github.com/eglpipe/eglpipe/egl"
)

// framebuffer is a texture that GL draws on, from fit until delete. Its calls need the context.
type framebuffer struct {
	name   uint32
	target egl.Texture
}

func (f *framebuffer) fit(size image.Point) error {
	texture, err := egl.NewTexture(size)
	if err != nil {
		return err
	}
	return f.attach(texture)
}

// attach takes a texture over, and leaves the framebuffer bound.
func (f *framebuffer) attach(texture egl.Texture) error {
	if f.name == 0 {
		gles2.GenFramebuffers(1, &f.name)
	}
	f.target.Delete()
	f.target = texture
	gles2.BindFramebuffer(gles2.FRAMEBUFFER, f.name)
	gles2.FramebufferTexture2D(gles2.FRAMEBUFFER, gles2.COLOR_ATTACHMENT0, gles2.TEXTURE_2D, texture.Name, 0)
	if status := gles2.CheckFramebufferStatus(gles2.FRAMEBUFFER); status != gles2.FRAMEBUFFER_COMPLETE {
		return fmt.Errorf("GL cannot draw on %dx%d pixels (status %#x); resize the frames first", texture.Size.X, texture.Size.Y, status)
	}
	return nil
}

func (f *framebuffer) size() image.Point { return f.target.Size }

func (f *framebuffer) delete() {
	gles2.DeleteFramebuffers(1, &f.name)
	f.target.Delete()
}
