package display

import (
	"context"
	"errors"

	"github.com/go-gl/gl/v3.1/gles2"

	"github.com/eglpipe/eglpipe/egl"
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/pipeline"
)

// intake is one hand-over into GL. Its calls need the context.
type intake interface {
	// take returns a texture that shows the frame until the next call. By then, GL must have
	// finished drawing it.
	take(ctx context.Context, f *frame.Frame) (texture uint32, err error)
	close() error
}

// textureKind is the GL target of the textures that a hand-over fills.
func textureKind(v frame.Via) uint32 {
	if v == frame.EGLStream {
		return textureExternal
	}
	return gles2.TEXTURE_2D
}

// take gets a worker's one input into GL, and counts the copy if that makes one.
func take(ctx context.Context, in intake, env *pipeline.Env, f *frame.Frame) (uint32, error) {
	texture, err := in.take(ctx, f)
	if via := env.Inputs[0].Via; err == nil && (via == frame.GLUpload || via == frame.GLInterop) {
		env.Copied(0, f.Format.Bytes())
	}
	return texture, err
}

func openIntake(v frame.Via, d *egl.Display, f frame.Format, s frame.Stream) (intake, error) {
	switch v {
	case frame.EGLStream:
		return openStreamIntake(d, f, s)
	case frame.EGLImage:
		return &imageIntake{textures: map[frame.Owner]uint32{}}, nil
	}
	texture, err := egl.NewTexture(f.Size)
	if err != nil {
		return nil, err
	}
	if v == frame.GLUpload {
		return uploadIntake{texture}, nil
	}
	resource, err := cuda.RegisterTexture(texture.Name)
	if err != nil {
		texture.Delete()
		return nil, err
	}
	return &interopIntake{texture, resource, cuda.Stream(s.Handle())}, nil
}

// uploadIntake copies from memory that the CPU can read.
type uploadIntake struct{ texture egl.Texture }

func (in uploadIntake) take(_ context.Context, f *frame.Frame) (uint32, error) {
	return in.texture.Name, in.texture.Upload(f.Planes[0].Data, f.Planes[0].Pitch)
}

func (in uploadIntake) close() error {
	in.texture.Delete()
	return nil
}

// interopIntake copies on the GPU, into a texture that CUDA has registered.
type interopIntake struct {
	texture  egl.Texture
	resource cuda.Resource
	stream   cuda.Stream
}

func (in *interopIntake) take(_ context.Context, f *frame.Frame) (_ uint32, err error) {
	mapped := frame.Buffer{Memory: frame.DeviceMemory}
	if mapped.Planes[0].Array, err = in.stream.Map(in.resource); err != nil {
		return 0, err
	}
	err = in.stream.Copy(&mapped, &f.Buffer, f.Format)
	return in.texture.Name, errors.Join(err, in.stream.Unmap(in.resource))
}

func (in *interopIntake) close() error {
	defer in.texture.Delete()
	return errors.Join(in.stream.Sync(), in.resource.Close())
}

// bindable owns a buffer that is an [egl.Image].
type bindable interface {
	Bind() error
	Refresh() error
}

// imageIntake draws from the EGLImage that the frame already is.
type imageIntake struct {
	textures map[frame.Owner]uint32 // one for each buffer of the pool
	shown    holder
}

func (in *imageIntake) take(_ context.Context, f *frame.Frame) (uint32, error) {
	in.shown.hold(f)
	if texture, ok := in.textures[f.Owner]; ok {
		gles2.BindTexture(gles2.TEXTURE_2D, texture)
		return texture, f.Owner.(bindable).Refresh()
	}
	texture := newTextureName(gles2.TEXTURE_2D)
	in.textures[f.Owner] = texture
	return texture, f.Owner.(bindable).Bind()
}

func (in *imageIntake) close() error {
	for _, texture := range in.textures {
		gles2.DeleteTextures(1, &texture)
	}
	in.shown.hold(nil)
	return nil
}

// newTextureName binds a new texture that has no storage yet.
func newTextureName(target uint32) (texture uint32) {
	gles2.GenTextures(1, &texture)
	gles2.BindTexture(target, texture)
	return texture
}

// holder keeps the frame whose memory GL is showing.
type holder struct{ frame *frame.Frame }

func (h *holder) hold(f *frame.Frame) {
	if f != nil {
		f.Retain()
	}
	if h.frame != nil {
		h.frame.Release()
	}
	h.frame = f
}
