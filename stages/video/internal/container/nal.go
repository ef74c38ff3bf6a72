package container

import (
	"bytes"
	"encoding/binary"

	"github.com/eglpipe/eglpipe/frame"
)

var be = binary.BigEndian

var startCode = []byte{0, 0, 1}

// nextUnit splits the first NAL unit off an access unit in Annex B form. It is nil at the end.
func nextUnit(data []byte) (unit, rest []byte) {
	for {
		_, after, found := bytes.Cut(data, startCode)
		if !found {
			return nil, nil
		}
		end := bytes.Index(after, startCode)
		if end < 0 {
			end = len(after)
		}
		if unit, data = bytes.TrimRight(after[:end], "\x00"), after[end:]; len(unit) > 0 {
			return unit, data
		}
	}
}

// The types of the parameter sets.
const (
	h264SPS, h264PPS          = 7, 8
	h265VPS, h265SPS, h265PPS = 32, 33, 34
)

func unitType(codec frame.Codec, unit []byte) byte {
	if codec == frame.H264 {
		return unit[0] & 0x1f
	}
	return unit[0] >> 1 & 0x3f
}

// unitsOf lists the NAL units of one type.
func unitsOf(codec frame.Codec, data []byte, kind byte) (units [][]byte) {
	for unit, rest := nextUnit(data); unit != nil; unit, rest = nextUnit(rest) {
		if unitType(codec, unit) == kind {
			units = append(units, unit)
		}
	}
	return units
}

// appendSample appends a picture as both formats store it, with a length before each NAL unit.
// Parameter sets stay in it, because some cameras change them at every keyframe.
func appendSample(b []byte, codec frame.Codec, data []byte) []byte {
	if codec == frame.MJPEG {
		return append(b, data...)
	}
	for unit, rest := nextUnit(data); unit != nil; unit, rest = nextUnit(rest) {
		b = append(be.AppendUint32(b, uint32(len(unit))), unit...)
	}
	return b
}
