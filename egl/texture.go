package egl

// #include "binding.h"
import "C"

import (
	"fmt"
	"image"
	"unsafe"
)

// Texture is an RGBA8 texture, for programs that have no GL binding of their own. Its calls need
// the context that made it to be current.
type Texture struct {
	Name uint32 // GL's
	Size image.Point
}

// NewTexture makes a texture in the current context, and leaves it bound.
func NewTexture(size image.Point) (Texture, error) {
	made := C.eg_texture_create(C.int(size.X), C.int(size.Y))
	if made.error != 0 {
		return Texture{}, check(fmt.Sprintf("making a %dx%d texture", size.X, size.Y), made.error)
	}
	return Texture{Name: uint32(made.value), Size: size}, nil
}

// Upload fills the texture from rows that are pitch bytes apart, and leaves it bound.
func (t Texture) Upload(pixels []byte, pitch int) error {
	if rowBytes := 4 * t.Size.X; pitch < rowBytes || len(pixels) < (t.Size.Y-1)*pitch+rowBytes {
		return fmt.Errorf("%d bytes with a pitch of %d do not fill a %dx%d texture", len(pixels), pitch, t.Size.X, t.Size.Y)
	}
	return check("uploading", C.eg_texture_upload(C.uint(t.Name), C.int(t.Size.X), C.int(t.Size.Y), unsafe.Pointer(&pixels[0]), C.int(pitch)))
}

// Delete deletes the texture.
func (t Texture) Delete() { C.eg_texture_destroy(C.uint(t.Name)) }
