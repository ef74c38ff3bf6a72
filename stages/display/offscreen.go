package display

import "github.com/eglpipe/eglpipe/egl"

// offscreen draws into a framebuffer of the frame's size.
type offscreen struct {
	framebuffer
	context *egl.Context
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

func (*offscreen) swap(bool) {}

func (o *offscreen) close() error { return o.context.Close() }
