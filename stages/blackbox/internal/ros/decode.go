package ros

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cdr"
)

// Picture is an image message that has been checked. It may refer to the message's bytes.
type Picture struct {
	Format frame.Format
	Note   string // what happens to its samples besides a copy, if anything

	rows    storedRows
	decoded decodedImage
}

// CopyTo fills a frame of the picture's format.
func (p *Picture) CopyTo(f *frame.Frame) {
	if p.decoded.image != nil {
		p.decoded.copyTo(f)
	} else {
		p.rows.copyTo(f)
	}
}

var errPerMessage = errors.New("rosbag2 has compressed each message by itself; undo that with ros2 bag convert, and record with --storage-preset-profile zstd_fast")

// ParseStamp returns the time in a message's header, which is 1970 if its writer set none.
func ParseStamp(message []byte) (time.Time, error) {
	in := cdr.NewReader(message)
	stamp := in.Time()
	if bytes.HasPrefix(message, []byte("\x28\xb5\x2f\xfd")) { // zstd's magic
		return stamp, errPerMessage
	}
	return stamp, in.Err()
}

// ParseString reads a std_msgs/msg/String.
func ParseString(message []byte) ([]byte, error) {
	in := cdr.NewReader(message)
	text := in.Text()
	return text, in.Err()
}

func afterHeader(message []byte) cdr.Reader {
	in := cdr.NewReader(message)
	in.Time()
	in.Text()
	return in
}

func checkSides(width, height int) error {
	if min(width, height) < 1 || max(width, height) > frame.MaxSide {
		return fmt.Errorf("the image is %dx%d, but each side must be from 1 to %d", width, height, frame.MaxSide)
	}
	return nil
}

func checkSize(got, recorded image.Point) error {
	if got != recorded {
		return fmt.Errorf("the image is %dx%d, but its stream is %dx%d", got.X, got.Y, recorded.X, recorded.Y)
	}
	return nil
}
