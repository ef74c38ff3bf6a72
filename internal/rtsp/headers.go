package rtsp

import (
	"bytes"
	"image"
	"image/jpeg"
	"slices"

	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"
	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h265"

	"github.com/eglpipe/eglpipe/frame"
)

// headers is what can be known of pictures without decoding them.
type headers struct {
	format  frame.Format
	fps     float64
	reorder int  // the most pictures that are decoded before one and shown after it
	ordered bool // reorder is stated, not just taken to be 0
}

// unitKind is what a NAL unit is for.
type unitKind uint8

const (
	videoSet unitKind = iota
	sequenceSet
	pictureSet
	delimiter
	// recoveryPoint stands for a keyframe in a stream with open groups, or with intra refresh.
	recoveryPoint
	otherUnit
	slice
	keySlice
)

// syntax reads NAL units, none of which is empty.
type syntax struct {
	headerBytes int
	kind        func(unit []byte) unitKind
	readSet     func(sequenceSet []byte) headers
}

// startsPicture reads a slice's first bit, which in both codecs is set for the first only.
func (s syntax) startsPicture(unit []byte) bool {
	return len(unit) > s.headerBytes && unit[s.headerBytes]&0x80 != 0
}

// The numbers are those of tables 7-1 in H.264 and H.265.
var (
	h264Syntax = syntax{1, func(unit []byte) unitKind {
		switch kind := unit[0] & 0x1f; {
		case kind == 5:
			return keySlice
		case kind >= 1 && kind < 5:
			return slice
		case kind == 6 && hasRecoveryPoint(unit[1:]):
			return recoveryPoint
		case kind >= 7 && kind <= 9:
			return sequenceSet + unitKind(kind-7)
		}
		return otherUnit
	}, readH264}

	h265Syntax = syntax{2, func(unit []byte) unitKind {
		switch kind := unit[0] >> 1 & 0x3f; {
		case kind >= 16 && kind <= 23:
			return keySlice
		case kind < 32:
			return slice
		case kind <= 35:
			return videoSet + unitKind(kind-32)
		case kind == 39 && len(unit) > 2 && hasRecoveryPoint(unit[2:]):
			return recoveryPoint
		}
		return otherUnit
	}, readH265}
)

// hasRecoveryPoint walks the short messages of an SEI, each a type, a size and so many bytes.
func hasRecoveryPoint(messages []byte) bool {
	const recoveryType, continued = 6, 0xff
	messages = h264.EmulationPreventionRemove(messages)
	for len(messages) > 2 && messages[0] != continued && messages[1] != continued {
		if messages[0] == recoveryType {
			return true
		}
		messages = messages[min(2+int(messages[1]), len(messages)):]
	}
	return false
}

func readH264(set []byte) (h headers) {
	var s h264.SPS
	if s.Unmarshal(set) != nil {
		return h
	}
	const baseline, inDecodingOrder = 66, 2
	h = newHeaders(image.Pt(s.Width(), s.Height()), s.ChromaFormatIdc, s.BitDepthLumaMinus8, s.FPS())
	h.ordered = s.ProfileIdc == baseline || s.PicOrderCntType == inDecodingOrder
	if v := s.VUI; v != nil {
		h.format.Color = colorOf(v.VideoFullRangeFlag, v.MatrixCoefficients)
		if r := v.BitstreamRestriction; r != nil {
			h.reorder, h.ordered = int(min(r.MaxNumReorderFrames, deepestReorder)), true
		}
	}
	return h
}

func readH265(set []byte) (h headers) {
	var s h265.SPS
	if s.Unmarshal(set) != nil || s.ChromaFormatIdc > 3 || len(s.MaxNumReorderPics) == 0 {
		return h
	}
	h = newHeaders(image.Pt(s.Width(), s.Height()), s.ChromaFormatIdc, s.BitDepthLumaMinus8, s.FPS())
	h.reorder, h.ordered = int(min(slices.Max(s.MaxNumReorderPics), deepestReorder)), true
	if v := s.VUI; v != nil {
		h.format.Color = colorOf(v.VideoFullRangeFlag, v.MatrixCoefficients)
	}
	return h
}

func newHeaders(size image.Point, chroma, extraBits uint32, fps float64) (h headers) {
	h.format = frame.Format{Pixel: frame.I420, Size: size}
	switch {
	case extraBits > 0:
		h.format.Pixel = frame.I420P10
	case chroma == 2:
		h.format.Pixel = frame.I422
	case chroma == 3:
		h.format.Pixel = frame.I444
	}
	if fps > 0.01 && fps <= 1000 { // Some encoders state their clock's rate.
		h.fps = fps
	}
	return h
}

// colorOf takes a matrix as H.273 numbers it.
func colorOf(full bool, matrix uint8) (c frame.Color) {
	if full {
		c.Range = frame.FullRange
	}
	switch matrix {
	case 1, 7:
		c.Matrix = frame.BT709
	case 4, 5, 6:
		c.Matrix = frame.BT601
	case 9:
		c.Matrix = frame.BT2020
	}
	return c
}

func readJPEG(data []byte) headers {
	config, err := jpeg.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return headers{ordered: true}
	}
	return headers{ordered: true, format: frame.Format{
		Pixel: frame.I420, Size: image.Pt(config.Width, config.Height), Color: frame.Color{Matrix: frame.BT601, Range: frame.FullRange},
	}}
}
