package display

import (
	"image"
	"image/png"
	"io"

	"github.com/go-gl/gl/v3.1/gles2"

	"github.com/eglpipe/eglpipe/internal/atomicfile"
	"github.com/eglpipe/eglpipe/pipeline"
)

// prepareSnapshot finds out before the run, not after it, that the picture cannot be saved.
func prepareSnapshot(path string) error {
	if path == "" {
		return nil
	}
	if err := atomicfile.Check(path); err != nil {
		return &pipeline.KeyError{Key: "snapshot", Err: err}
	}
	return nil
}

// readBack reads what has been drawn. GL counts rows from the bottom.
func readBack(size image.Point) *image.RGBA {
	img := image.NewRGBA(image.Rectangle{Max: size})
	gles2.ReadPixels(0, 0, int32(size.X), int32(size.Y), gles2.RGBA, gles2.UNSIGNED_BYTE, gles2.Ptr(img.Pix))
	spare := make([]byte, img.Stride)
	for top, bottom := 0, size.Y-1; top < bottom; top, bottom = top+1, bottom-1 {
		upper, lower := img.Pix[top*img.Stride:][:img.Stride], img.Pix[bottom*img.Stride:][:img.Stride]
		copy(spare, upper)
		copy(upper, lower)
		copy(lower, spare)
	}
	return img
}

func writeSnapshot(path string, img *image.RGBA) error {
	return atomicfile.Write(path, func(w io.Writer) error { return png.Encode(w, img) })
}
