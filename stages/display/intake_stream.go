package display

import (
	"context"
	"errors"

	"github.com/go-gl/gl/v3.1/gles2"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
)

// streamIntake is both ends of an EGLStream from CUDA to an external texture. Only one
// frame is ever in it, so drops, numbers and times stay with the pipeline's queue.
type streamIntake struct {
	stream   *egl.Stream
	texture  uint32
	consumer *egl.TextureConsumer
	producer *egl.Producer
	shown    holder
}

func openStreamIntake(d *egl.Display, f frame.Format, s frame.Stream) (intake, error) {
	stream, err := d.NewStream(egl.StreamOptions{FIFO: 1})
	if err != nil {
		return nil, err
	}
	in := &streamIntake{stream: stream, texture: newTextureName(textureExternal)}
	if in.consumer, err = stream.ConnectTexture(); err == nil {
		in.producer, err = stream.ConnectProducer(f, s.Handle())
	}
	if err != nil {
		return nil, errors.Join(err, in.close())
	}
	return in, nil
}

func (in *streamIntake) take(ctx context.Context, f *frame.Frame) (uint32, error) {
	if in.shown.frame != nil {
		if err := in.consumer.Release(); err != nil {
			return 0, err
		}
		if _, err := in.producer.Return(ctx); err != nil {
			return 0, err
		}
	}
	in.shown.hold(f)
	if err := in.producer.Present(&f.Buffer); err != nil {
		return 0, err
	}
	return in.texture, in.consumer.Acquire(ctx)
}

func (in *streamIntake) close() (err error) {
	if in.producer != nil {
		err = in.producer.Close()
	}
	gles2.DeleteTextures(1, &in.texture)
	in.shown.hold(nil)
	return errors.Join(err, in.stream.Close())
}
