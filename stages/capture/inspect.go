package capture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // each lets image.DecodeConfig read a size
	_ "image/png"
	"io"
	"os"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/disk"
)

// contents is what a file's headers tell.
type contents struct {
	head     []byte // enough to recognise its kind
	size     int64
	declared int64 // the least size that its container claims
}

// inspect refuses a file that cannot be played, without starting a decoder.
func inspect(path string) (contents, error) {
	// Opening a pipe would block.
	switch info, err := os.Stat(path); {
	case err != nil:
		return contents{}, disk.Cause(err)
	case info.IsDir():
		return contents{}, errors.New("it is a folder; name its images with a pattern such as %05d.png")
	case !info.Mode().IsRegular():
		return contents{}, errors.New("it is not a regular file; use a camera or a gstreamer source")
	case info.Size() == 0:
		return contents{}, errors.New("the file is empty")
	default:
		return readHeaders(path, info.Size())
	}
}

func readHeaders(path string, size int64) (contents, error) {
	file, err := os.Open(path)
	if err != nil {
		return contents{}, disk.Cause(err)
	}
	defer func() { _ = file.Close() }() // it was only read
	c := contents{head: make([]byte, min(size, 4096)), size: size, declared: declaredSize(file, size)}
	if _, err := file.ReadAt(c.head, 0); err != nil && !errors.Is(err, io.EOF) {
		return c, disk.Cause(err)
	}
	if bytes.HasPrefix(c.head, []byte("GIF8")) { // its demuxer can hang, beyond any cancelling
		return c, errors.New("GStreamer cannot be relied on to read a GIF; convert it with ffmpeg")
	}
	if picture, _, err := image.DecodeConfig(file); err == nil {
		return c, checkSize(image.Pt(picture.Width, picture.Height))
	}
	return c, nil
}

// deepColor reports whether a PNG has several channels of 16 bits.
func (c contents) deepColor() bool {
	const depth, colorType, grey = 24, 25, 0 // in the IHDR chunk
	return len(c.head) > colorType && c.head[depth] == 16 && c.head[colorType] != grey
}

func checkSize(size image.Point) error {
	if max(size.X, size.Y) > frame.MaxSide {
		return fmt.Errorf("its frames are %dx%d, and the limit is %d a side; scale it down first", size.X, size.Y, frame.MaxSide)
	}
	return nil
}
