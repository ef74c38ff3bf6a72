package video

import (
	"bytes"
	"errors"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

var startCode = []byte{0, 0, 0, 1}

// splitUnits appends the NAL units of an access unit in Annex B form, without their start codes.
func splitUnits(units [][]byte, data []byte) [][]byte {
	for len(data) > 0 {
		var unit []byte
		unit, data, _ = bytes.Cut(data, startCode[1:])
		if unit = bytes.TrimRight(unit, "\x00"); len(unit) > 0 {
			units = append(units, unit)
		}
	}
	return units
}

// unitKind is what a NAL unit holds. The parameter sets come first, in their order in a stream.
type unitKind uint8

const (
	vpsUnit unitKind = iota
	spsUnit
	ppsUnit
	keyUnit
	sliceUnit
	needlessUnit // a delimiter or filler
	otherUnit
)

// parameterSets holds one of each, by kind. H.264 has no VPS.
type parameterSets [keyUnit][]byte

func kindOfUnit(codec frame.Codec, unit []byte) unitKind {
	if codec == frame.H264 {
		switch t := unit[0] & 31; {
		case t == 7 || t == 8:
			return spsUnit + unitKind(t-7)
		case t == 5:
			return keyUnit
		case t < 5:
			return sliceUnit
		case t == 9 || t == 12:
			return needlessUnit
		}
		return otherUnit
	}
	switch t := unit[0] >> 1 & 63; {
	case t >= 32 && t <= 34:
		return vpsUnit + unitKind(t-32)
	case t >= 16 && t <= 21:
		return keyUnit
	case t < 32:
		return sliceUnit
	case t == 35 || t == 38:
		return needlessUnit
	}
	return otherUnit
}

// unitWriter makes packets of what an element gives. Elements differ in when they repeat their
// parameter sets and in whether they tag the colour, so it does both itself.
type unitWriter struct {
	codec frame.Codec
	color frame.Color
	sets  parameterSets
	units [][]byte
}

// write returns a packet without times. It has no Data if there was no picture.
func (w *unitWriter) write(data []byte) (p frame.Packet, err error) {
	w.units = splitUnits(w.units[:0], data)
	kept, picture := w.units[:0], false
	for _, unit := range w.units {
		switch kind := kindOfUnit(w.codec, unit); kind {
		case spsUnit:
			if w.sets[kind], err = tagColor(w.codec, unit, w.color); err != nil {
				return p, err
			}
		case vpsUnit, ppsUnit:
			w.sets[kind] = bytes.Clone(unit)
		case needlessUnit:
		default:
			kept, picture, p.Key = append(kept, unit), picture || kind != otherUnit, p.Key || kind == keyUnit
		}
	}
	if !picture {
		return p, nil
	}
	if p.Key {
		if w.sets[spsUnit] == nil || w.sets[ppsUnit] == nil {
			return p, errors.New("it gave a keyframe without parameter sets")
		}
		kept = slices.Insert(kept, 0, w.sets[:]...)
	}
	size := 0
	for _, unit := range kept {
		size += len(startCode) + len(unit)
	}
	p.Data = make([]byte, 0, size)
	for _, unit := range kept {
		if unit != nil {
			p.Data = append(append(p.Data, startCode...), unit...)
		}
	}
	return p, nil
}
