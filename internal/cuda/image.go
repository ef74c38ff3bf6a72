package cuda

import (
	"errors"
	"fmt"

	"github.com/eglpipe/eglpipe/frame"
)

// Image is somebody else's EGLImage, registered for as long as its buffer lasts.
type Image struct {
	// Planes has arrays with their surfaces, or pointers, as the driver chose. The driver
	// tells only the first plane's pitch.
	Planes   []frame.Plane
	resource Resource
}

// ImportImage registers an EGLImage whose planes have texels of these sizes.
func ImportImage(handle uintptr, texelBytes ...int) (*Image, error) {
	resource, err := RegisterEGLImage(handle)
	if err != nil {
		return nil, err
	}
	img := &Image{resource: resource}
	if err := img.locate(texelBytes); err != nil {
		return nil, errors.Join(err, img.Close())
	}
	return img, nil
}

func (img *Image) locate(texelBytes []int) error {
	mapped, err := img.resource.Frame()
	if err != nil {
		return err
	}
	if mapped.PlaneCount != len(texelBytes) {
		return fmt.Errorf("CUDA sees %d planes in an EGLImage of %d", mapped.PlaneCount, len(texelBytes))
	}
	for i, texel := range texelBytes {
		plane := frame.Plane{Ptr: mapped.Planes[i], Pitch: mapped.Pitch}
		if mapped.IsArray {
			surface, err := NewSurface(mapped.Planes[i])
			if err != nil {
				return err
			}
			plane = frame.Plane{Array: mapped.Planes[i], Surface: uint64(surface), Texel: texel}
		}
		img.Planes = append(img.Planes, plane)
	}
	return nil
}

// Close unregisters the image, on which no work may be left.
func (img *Image) Close() (err error) {
	for _, p := range img.Planes {
		if p.Surface != 0 {
			err = errors.Join(err, Surface(p.Surface).Close())
		}
	}
	return errors.Join(err, img.resource.Close())
}
