package container

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"
	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h265"

	"github.com/eglpipe/eglpipe/frame"
)

// Track describes a stream, as its keyframes show it.
type Track struct {
	shape
	assumed frame.Color
	sps     []byte
	config  []byte // the decoder configuration record of ISO/IEC 14496-15
}

// shape is what must stay the same throughout a file.
type shape struct {
	codec                  frame.Codec
	size                   image.Point
	color                  color
	profile, chroma, depth byte // the last in bits beyond 8
}

// color has the code points of ITU-T H.273.
type color struct {
	primaries, transfer, matrix byte
	full                        bool
}

const unspecified = 2

func colorOf(c frame.Color) color {
	full := c.Range == frame.FullRange
	switch c.Matrix {
	case frame.BT601:
		return color{6, 6, 6, full}
	case frame.BT709:
		return color{1, 1, 1, full}
	case frame.BT2020:
		return color{9, 14, 9, full}
	}
	return color{unspecified, unspecified, unspecified, full}
}

// tag takes over what a bitstream says of its colours, where it has a video signal type.
func (c *color) tag(described bool, tagged color) {
	if c.full = tagged.full; described && tagged.matrix != unspecified {
		*c = tagged
	}
}

// Update describes a keyframe, whose colours are assumed unless it says otherwise. It reports
// whether that keyframe cannot go into one file with the one before.
func (t *Track) Update(codec frame.Codec, key []byte, assumed frame.Color) (changed bool, err error) {
	if codec == t.codec && assumed == t.assumed && t.sps != nil && t.describes(key) {
		return false, nil
	}
	next := Track{shape: shape{codec: codec, color: colorOf(assumed)}, assumed: assumed}
	switch codec {
	case frame.H264:
		err = next.readH264(key)
	case frame.H265:
		err = next.readH265(key)
	default:
		err = next.readJPEG(key)
	}
	if err != nil {
		return false, fmt.Errorf("a keyframe of the %s stream cannot be read: %w", codec, err)
	}
	changed, *t = next.shape != t.shape, next
	return changed, nil
}

// describes reports whether a keyframe has the same sequence parameter set.
func (t *Track) describes(key []byte) bool {
	for unit, rest := nextUnit(key); unit != nil; unit, rest = nextUnit(rest) {
		if unit[0] == t.sps[0] {
			return bytes.Equal(unit, t.sps)
		}
	}
	return false
}

// parameterSets lists a keyframe's units of each type.
func parameterSets(codec frame.Codec, key []byte, types ...byte) (sets [][][]byte, err error) {
	const most = 31 // avcC counts in five bits
	for _, kind := range types {
		units := unitsOf(codec, key, kind)
		if len(units) == 0 || len(units) > most || slices.ContainsFunc(units, func(u []byte) bool { return len(u) > math.MaxUint16 }) {
			return nil, errors.New("its parameter sets are missing or damaged")
		}
		sets = append(sets, units)
	}
	return sets, nil
}

func appendSets(b []byte, units [][]byte) []byte {
	for _, unit := range units {
		b = append(be.AppendUint16(b, uint16(len(unit))), unit...)
	}
	return b
}

func (t *Track) readH264(key []byte) error {
	sets, err := parameterSets(frame.H264, key, h264SPS, h264PPS)
	if err != nil {
		return err
	}
	var sps h264.SPS
	t.sps = sets[0][0]
	if err := sps.Unmarshal(t.sps); err != nil {
		return err
	}
	t.size = image.Pt(sps.Width(), sps.Height())
	t.profile, t.chroma, t.depth = sps.ProfileIdc, byte(sps.ChromaFormatIdc), byte(sps.BitDepthLumaMinus8)
	if v := sps.VUI; v != nil && v.VideoSignalTypePresentFlag {
		t.color.tag(v.ColourDescriptionPresentFlag, color{v.ColourPrimaries, v.TransferCharacteristics, v.MatrixCoefficients, v.VideoFullRangeFlag})
	}
	b := appendSets([]byte{1, t.sps[1], t.sps[2], t.sps[3], 0xff, 0xe0 | byte(len(sets[0]))}, sets[0])
	t.config = appendSets(append(b, byte(len(sets[1]))), sets[1])
	if t.profile != 66 && t.profile != 77 && t.profile != 88 { // beyond Baseline, Main and Extended
		t.config = append(t.config, 0xfc|t.chroma, 0xf8|t.depth, 0xf8|byte(sps.BitDepthChromaMinus8), 0)
	}
	return nil
}

func (t *Track) readH265(key []byte) error {
	sets, err := parameterSets(frame.H265, key, h265VPS, h265SPS, h265PPS)
	if err != nil {
		return err
	}
	var sps h265.SPS
	t.sps = sets[1][0]
	if err := sps.Unmarshal(t.sps); err != nil {
		return err
	}
	t.size = image.Pt(sps.Width(), sps.Height())
	t.profile, t.chroma, t.depth = sps.ProfileTierLevel.GeneralProfileIdc, byte(sps.ChromaFormatIdc), byte(sps.BitDepthLumaMinus8)
	if v := sps.VUI; v != nil && v.VideoSignalTypePresentFlag {
		t.color.tag(v.ColourDescriptionPresentFlag, color{v.ColourPrimaries, v.TransferCharacteristics, v.MatrixCoefficients, v.VideoFullRangeFlag})
	}
	plain := h264.EmulationPreventionRemove(t.sps)
	layers := (sps.MaxSubLayersMinus1+1)<<3 | plain[2]&1<<2 // with the nesting flag
	b := append([]byte{1}, plain[3:15]...)                  // profile, tier and level
	b = append(b, 0xf0, 0, 0xfc, 0xfc|t.chroma, 0xf8|t.depth, 0xf8|byte(sps.BitDepthChromaMinus8), 0, 0, layers|3, byte(len(sets)))
	for i, units := range sets {
		b = appendSets(append(b, 0x80|byte(h265VPS+i), 0, byte(len(units))), units)
	}
	t.config = b
	return nil
}

func (t *Track) readJPEG(data []byte) error {
	t.color = colorOf(frame.Color{Matrix: frame.BT601, Range: frame.FullRange})
	for at := 2; at+9 <= len(data) && data[at] == 0xff; {
		switch marker := data[at+1]; {
		case marker == 0xff: // fill
			at++
		case marker >= 0xc0 && marker <= 0xc3: // the start of a frame
			t.size = image.Pt(int(be.Uint16(data[at+7:])), int(be.Uint16(data[at+5:])))
			return nil
		default:
			at += 2 + int(be.Uint16(data[at+2:]))
		}
	}
	return errors.New("it has no frame header")
}
