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

func (f *framebuffer) fit(size image.Point) (err error) {
	if f.name == 0 {
		gles2.GenFramebuffers(1, &f.name)
	}
	f.target.Delete()
	if f.target, err = egl.NewTexture(size); err != nil {
		return err
	}
	gles2.BindFramebuffer(gles2.FRAMEBUFFER, f.name)
	gles2.FramebufferTexture2D(gles2.FRAMEBUFFER, gles2.COLOR_ATTACHMENT0, gles2.TEXTURE_2D, f.target.Name, 0)
	if status := gles2.CheckFramebufferStatus(gles2.FRAMEBUFFER); status != gles2.FRAMEBUFFER_COMPLETE {
		return fmt.Errorf("GL cannot draw on %dx%d pixels (status %#x); resize the frames first", size.X, size.Y, status)
	}
	return nil
}

func (f *framebuffer) size() image.Point { return f.target.Size }

func (f *framebuffer) delete() {
	gles2.DeleteFramebuffers(1, &f.name)
	f.target.Delete()
}
