package egl

// #include "binding.h"
import "C"

import (
	"context"
	"errors"
	"image"
	"sync"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
)

// Image is an EGLImage of an RGBA8 texture, which other contexts of its display and CUDA
// can use in place. Nothing orders their work: wait for the writer, and in GL call
// [Image.Refresh], before reading.
type Image struct {
	context *Context
	texture Texture
	handle  C.eg_handle

	register sync.Once
	resource cuda.Resource
	plane    frame.Plane
	planeErr error
}

// NewImage makes an image. It and the image's Upload and Close enter the context themselves.
func (c *Context) NewImage(size image.Point) (*Image, error) {
	if err := c.display.need("EGL_KHR_image_base", "EGL_KHR_gl_texture_2D_image"); err != nil {
		return nil, err
	}
	img := &Image{context: c}
	err := c.Do(func() (err error) {
		if img.texture, err = NewTexture(size); err != nil {
			return err
		}
		made := C.eg_image_create(c.display.handle, c.handle, C.uint(img.texture.Name))
		if err := check("making an EGLImage", made.error); err != nil {
			return err
		}
		img.handle = made.value
		return c.display.Finish(context.Background())
	})
	if err != nil {
		return nil, errors.Join(err, img.Close())
	}
	return img, nil
}

// Upload fills the image from rows that are pitch bytes apart, and waits until it is done.
func (img *Image) Upload(pixels []byte, pitch int) error {
	return img.context.Do(func() error {
		if err := img.texture.Upload(pixels, pitch); err != nil {
			return err
		}
		return img.context.display.Finish(context.Background())
	})
}

// Bind makes the image the storage of the current context's bound GL_TEXTURE_2D.
func (img *Image) Bind() error { return check("binding an EGLImage", C.eg_image_bind(img.handle)) }

// Refresh makes the current context see what has been written since it last read the image,
// whose texture must be bound. Without it, GL may draw old pixels from its caches even
// after the writer has finished.
func (img *Image) Refresh() error {
	return check("refreshing an EGLImage", C.eg_image_refresh(img.handle))
}

// CUDA returns the image as a CUDA array with its surface. The first call registers it.
func (img *Image) CUDA() (frame.Plane, error) {
	img.register.Do(func() { img.planeErr = img.registerWithCUDA() })
	return img.plane, img.planeErr
}

func (img *Image) registerWithCUDA() (err error) {
	if err := img.context.display.CheckCUDA(); err != nil {
		return err
	}
	if img.resource, err = cuda.RegisterEGLImage(uintptr(img.handle)); err != nil {
		return err
	}
	mapped, err := img.resource.Frame()
	if err != nil {
		return err
	}
	if !mapped.IsArray {
		return lacking("this driver does not show a texture to CUDA as an array")
	}
	surface, err := cuda.NewSurface(mapped.Planes[0])
	img.plane = frame.Plane{Array: mapped.Planes[0], Surface: uint64(surface)}
	return err
}

// Close frees the image, on which no work may be left.
func (img *Image) Close() (err error) {
	if img.plane.Surface != 0 {
		err = cuda.Surface(img.plane.Surface).Close()
	}
	if img.resource != 0 {
		err = errors.Join(err, img.resource.Close())
	}
	if img.handle != 0 {
		err = errors.Join(err, check("closing an EGLImage", C.eg_image_destroy(img.context.display.handle, img.handle)))
	}
	return errors.Join(err, img.context.Do(func() error {
		img.texture.Delete()
		return nil
	}))
}
