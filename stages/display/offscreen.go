package display

import (
	"fmt"
	"image"

	"github.com/go-gl/gl/v3.1/gles2"

	"github.com/eglpipe/eglpipe/egl"
)

// offscreen draws into a framebuffer of the frame's size.
type offscreen struct {
	context     *egl.Context
	framebuffer uint32
	target      egl.Texture
}

func openOffscreen() (canvas, error) {
	display, err := egl.Open()
	if err != nil {
		return nil, err
	}
	context, err := display.NewContext()
	if err != nil {
		return nil, err
	}
	return &offscreen{context: context}, nil
}

func (o *offscreen) enter() error { return o.context.Enter() }

func (o *offscreen) leave() error { return o.context.Leave() }

func (o *offscreen) fit(size image.Point) (err error) {
	if o.framebuffer == 0 {
		gles2.GenFramebuffers(1, &o.framebuffer)
	}
	o.target.Delete()
	if o.target, err = egl.NewTexture(size); err != nil {
		return err
	}
	gles2.BindFramebuffer(gles2.FRAMEBUFFER, o.framebuffer)
	gles2.FramebufferTexture2D(gles2.FRAMEBUFFER, gles2.COLOR_ATTACHMENT0, gles2.TEXTURE_2D, o.target.Name, 0)
	if status := gles2.CheckFramebufferStatus(gles2.FRAMEBUFFER); status != gles2.FRAMEBUFFER_COMPLETE {
		return fmt.Errorf("GL cannot draw on %dx%d pixels (status %#x); resize the frames first", size.X, size.Y, status)
	}
	return nil
}

func (o *offscreen) size() image.Point { return o.target.Size }

func (*offscreen) swap(bool) {}

func (o *offscreen) close() error { return o.context.Close() }
