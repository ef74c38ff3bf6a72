package egl

// #include "binding.h"
import "C"

import (
	"context"

	"github.com/eglpipe/eglpipe/internal/nap"
)

// TextureConsumer shows a stream's frames in a GL_TEXTURE_EXTERNAL_OES, with row 0 at
// v = 0. Its calls need the texture's context to be current. Deleting the texture
// disconnects it.
type TextureConsumer struct{ stream *Stream }

// ConnectTexture makes the current context's bound GL_TEXTURE_EXTERNAL_OES the consumer.
func (s *Stream) ConnectTexture() (*TextureConsumer, error) {
	if err := s.display.need("EGL_KHR_stream_consumer_gltexture"); err != nil {
		return nil, err
	}
	if err := check("connecting a texture to an EGLStream", C.eg_stream_connect_texture(s.display.handle, s.handle)); err != nil {
		return nil, err
	}
	return &TextureConsumer{s}, nil
}

// Acquire waits for a new frame and puts it in the texture, in place of the one before.
func (c *TextureConsumer) Acquire(ctx context.Context) error {
	s := c.stream
	for {
		switch state, err := s.State(); {
		case err != nil:
			return err
		case state == StateDisconnected:
			return ErrDisconnected
		case state == StateNewFrame:
			return s.explain(check("acquiring from an EGLStream", C.eg_stream_acquire(s.display.handle, s.handle)))
		case ctx.Err() != nil:
			return ctx.Err()
		}
		nap.For(pollPause)
	}
}

// Release gives the frame back once the commands so far have read it.
func (c *TextureConsumer) Release() error {
	s := c.stream
	return s.explain(check("releasing to an EGLStream", C.eg_stream_release(s.display.handle, s.handle)))
}
