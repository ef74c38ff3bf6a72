package output

import (
	"cmp"
	"io"
	"path/filepath"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// fileType is one kind of file that [Images] writes.
type fileType interface {
	// stores returns the format nearest to p that the file can hold.
	stores(p frame.Pixel) frame.Pixel
	newEncoder() encoder
}

// encoder writes frames of one format. It may keep scratch memory between them.
type encoder func(w io.Writer, f *frame.Frame) error

func (s Images) fileType() (fileType, error) {
	switch strings.ToLower(filepath.Ext(s.Path)) {
	case ".png":
		return pngFile{}, nil
	case ".jpg", ".jpeg":
		return jpegFile{quality: cmp.Or(s.Quality, 95)}, nil
	case ".npy":
		return npyFile{}, nil
	}
	return nil, pipeline.KeyErrorf("path", "path %q must end in .png, .jpg or .npy, as out/%%05d.png does", filepath.Base(s.Path))
}
