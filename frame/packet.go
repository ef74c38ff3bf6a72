package frame

import (
	"time"

	"github.com/eglpipe/eglpipe/internal/enum"
)

// Codec is how a source's pictures were compressed. The zero value is none.
type Codec uint8

// The codecs.
const (
	H264 Codec = iota + 1
	H265
	MJPEG
)

// Choices lists the names, indexed by value.
func (Codec) Choices() []string { return []string{"none", "h264", "h265", "mjpeg"} }

// String returns the name that Choices has for the value.
func (c Codec) String() string { return enum.Name(c) }

// Packet is one compressed picture: an access unit in Annex B form, or a JPEG.
type Packet struct {
	Data []byte // never changes, so it may be kept
	// PTS is when the picture is shown and DTS when it is decoded, on the clock of [Meta.Time].
	PTS, DTS time.Duration
	// Key says that decoding can start here. Data then begins with the parameter sets.
	Key bool
}
