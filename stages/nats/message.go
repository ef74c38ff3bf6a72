package nats

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/framemsg"
)

// The layout of a message, which docs/nats.md describes.
const (
	magic    = "EGLN"
	version  = 1
	headSize = 48
	// maxBody holds a raw 8K frame of RGBA.
	maxBody        = 128 << 20
	maxDescription = 64 << 10
)

var (
	little     = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// head starts a message. It travels alone if the body is too large to go with it.
type head struct {
	picture Content
	parted  bool
	sender  uint64 // random, for each run of a nats-out
	number  uint64 // counts that sender's messages from 0
	// On the sender's monotonic clock, so that no two machines need agree on the time.
	captured, sent time.Duration
	size           int // of the body
	sum            uint32
}

// put fills the first headSize bytes of b, given the checksum of the body.
func (h *head) put(b []byte, bodySum uint32) {
	b = append(append(b[:0], magic...), version, byte(h.picture), 0, 0)
	if h.parted {
		b[6] = 1
	}
	for _, n := range [...]uint64{h.sender, h.number, uint64(h.captured), uint64(h.sent)} {
		b = little.AppendUint64(b, n)
	}
	b = little.AppendUint32(b, uint32(h.size))
	little.PutUint32(b[len(b):headSize], crc32.Update(bodySum, castagnoli, b))
}

// letter is a message as it is received.
type letter struct {
	head
	stamp []byte // the head, as the checksum covers it
	body  []byte // short of size until the pieces of a parted one have come
}

func readLetter(data []byte) (l letter, err error) {
	switch {
	case len(data) <= len(magic) || string(data[:len(magic)]) != magic:
		return l, errors.New("it is not from a nats-out stage")
	case data[4] != version:
		return l, fmt.Errorf("it has version %d, and this program reads version %d", data[4], version)
	case len(data) < headSize:
		return l, errors.New("it is cut short")
	}
	size := little.Uint32(data[40:])
	l.stamp, l.body = data[:headSize-4], slices.Clip(data[headSize:])
	l.head = head{
		picture: Content(data[5]), parted: data[6] == 1, sender: little.Uint64(data[8:]), number: little.Uint64(data[16:]),
		captured: time.Duration(little.Uint64(data[24:])), sent: time.Duration(little.Uint64(data[32:])), size: int(size), sum: little.Uint32(data[44:]),
	}
	switch {
	case size > maxBody:
		return l, fmt.Errorf("it claims %d bytes, and the limit is %d", size, maxBody)
	case l.picture > ResultsOnly || data[6] > 1 || l.parted && len(l.body) > 0:
		return l, errors.New("its head is damaged")
	case l.parted:
		return l, nil
	}
	return l, l.verify()
}

// add takes the next piece. The body grows with what comes, not with what is claimed.
func (l *letter) add(piece []byte) error {
	if len(piece) == 0 || len(l.body)+len(piece) > l.size {
		return errors.New("its pieces do not fit")
	}
	if l.body = append(l.body, piece...); l.whole() {
		return l.verify()
	}
	return nil
}

func (l *letter) whole() bool { return len(l.body) == l.size }

func (l *letter) verify() error {
	if !l.whole() || crc32.Update(crc32.Checksum(l.body, castagnoli), castagnoli, l.stamp) != l.sum {
		return errors.New("its length or its checksum is wrong")
	}
	return nil
}

// sections are the parts of a body.
type sections struct{ description, stamps, picture []byte }

func (l *letter) sections() (s sections, err error) {
	rest := l.body
	for _, section := range [...]*[]byte{&s.description, &s.stamps} {
		if len(rest) < 4 || uint64(little.Uint32(rest)) > uint64(len(rest)-4) {
			return s, errors.New("a part is longer than the message")
		}
		end := 4 + int(little.Uint32(rest))
		*section, rest = rest[4:end], rest[end:]
	}
	if s.picture = rest; len(s.description) > maxDescription {
		return s, errors.New("its description is too long")
	}
	return s, nil
}

// appendStamps starts a message in b: room for the head, and the body as far as the picture.
func appendStamps(b, description []byte, f *frame.Frame, live bool) []byte {
	b = append(b[:0], make([]byte, headSize)...)
	b = append(little.AppendUint32(b, uint32(len(description))), description...)
	b = little.AppendUint32(b, 0)
	start := len(b)
	b, _ = framemsg.Append(b, f, live, 0)
	little.PutUint32(b[start-4:], uint32(len(b)-start))
	return b
}
