package capture

import (
	"encoding/binary"
	"io"
	"math"
	"math/bits"
)

// maxChunks bounds the walk of a file that is all headers.
const maxChunks = 1 << 18

// declaredSize adds up the outermost chunks of an MP4, Matroska or AVI file. A result above
// size means that the file is cut off, which demuxers pass over in silence.
func declaredSize(file io.ReaderAt, size int64) int64 {
	var header [16]byte
	read := func(at int64) bool {
		clear(header[:])
		n, _ := file.ReadAt(header[:], at) // a short header ends the walk, whatever the reason
		return n >= 8
	}
	if !read(0) {
		return 0
	}
	var length func(*[16]byte) uint64
	switch {
	case string(header[4:8]) == "ftyp":
		length = boxLength
	case string(header[:4]) == ebmlID:
		length = elementLength
	case string(header[:4]) == "RIFF":
		length = riffLength
	default:
		return 0
	}
	var at int64
	for i := 0; i < maxChunks && at < size && read(at); i++ {
		n := length(&header)
		if n < 8 || n > uint64(math.MaxInt64-at) {
			break
		}
		at += int64(n)
	}
	return at
}

// Each of these gives a chunk's length with its header. It is 0 where the length is left
// open, and for the trailers that some cameras append.

func boxLength(h *[16]byte) uint64 {
	n := uint64(binary.BigEndian.Uint32(h[:]))
	if n == 1 {
		n = binary.BigEndian.Uint64(h[8:])
	}
	switch string(h[4:8]) {
	case "ftyp", "moov", "mdat", "moof", "free", "skip", "wide", "uuid", "meta", "sidx", "styp":
		return n
	}
	return 0
}

const ebmlID, segmentID = "\x1a\x45\xdf\xa3", "\x18\x53\x80\x67"

func elementLength(h *[16]byte) uint64 {
	if id := string(h[:4]); id != ebmlID && id != segmentID || h[4] == 0 {
		return 0
	}
	width := bits.LeadingZeros8(h[4]) + 1
	open := uint64(1)<<(7*width) - 1
	n := binary.BigEndian.Uint64(h[4:]) >> (64 - 8*width) & open
	if n == open {
		return 0
	}
	return 4 + uint64(width) + n
}

func riffLength(h *[16]byte) uint64 {
	n := binary.LittleEndian.Uint32(h[4:])
	if string(h[:4]) != "RIFF" || n == math.MaxUint32 {
		return 0
	}
	return 8 + uint64(n)
}
