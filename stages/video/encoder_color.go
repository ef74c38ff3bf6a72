package video

import (
	"bytes"
	"errors"

	"github.com/eglpipe/eglpipe/frame"
)

// colorCodes are the primaries, transfer and matrix of ITU-T H.273 that go with a matrix.
// BT.2020 video may be HDR or not, so its transfer is left open.
var colorCodes = [...][3]int{frame.BT601: {6, 6, 6}, frame.BT709: {1, 1, 1}, frame.BT2020: {9, 2, 9}}

// tagColor returns a sequence parameter set whose video usability information names a colour.
func tagColor(codec frame.Codec, sps []byte, c frame.Color) ([]byte, error) {
	r := newBitReader(sps)
	laterFlags := 6 // of the usability information, after the colour
	if codec == frame.H264 {
		r.skipH264()
	} else {
		r.skipH265()
		laterFlags = 7
	}
	head := r.at
	had := r.flag()
	if had {
		if r.flag() && r.read(8) == 255 { // the aspect ratio
			r.read(32)
		}
		r.skipIf(1) // overscan
		head = r.at
		if r.flag() {
			r.read(4)
			r.skipIf(24)
		}
	}
	last := bytes.LastIndexByte(r.bits, 1) // which ends the unit
	if r.at > last {
		return nil, errors.New("its sequence parameter set is cut short")
	}

	out := bytes.Clone(r.bits[:head])
	put := func(value, n int) {
		for n--; n >= 0; n-- {
			out = append(out, byte(value>>n&1))
		}
	}
	if !had {
		put(0b100, 3)
	}
	put(0b1_101, 4) // there is a signal type, of no named kind
	put([...]int{frame.LimitedRange: 0, frame.FullRange: 1}[c.Range], 1)
	put(1, 1)
	for _, code := range colorCodes[c.Matrix] {
		put(code, 8)
	}
	if !had {
		put(0, laterFlags)
	}
	return unitOfBits(append(out, r.bits[r.at:last+1]...)), nil
}

// skipH264 reads up to vui_parameters_present_flag, by clause 7.3.2.1.1 of H.264.
func (r *bitReader) skipH264() {
	profile := r.read(16) & 255 // behind the unit's header
	r.read(16)
	r.golombs(1)
	if profile >= 100 {
		lists := 8
		if r.golomb() == 3 {
			r.read(1)
			lists = 12
		}
		r.golombs(2)
		r.read(1)
		if r.flag() {
			for i := range lists {
				r.skipH264ScalingList(i)
			}
		}
	}
	r.golombs(1)
	switch r.golomb() { // the kind of picture order count
	case 0:
		r.golombs(1)
	case 1:
		r.read(1)
		r.golombs(2)
		r.golombs(r.golomb())
	}
	r.golombs(1)
	r.read(1)
	r.golombs(2) // the size
	if !r.flag() {
		r.read(1)
	}
	r.read(1)
	if r.flag() { // cropping
		r.golombs(4)
	}
}

func (r *bitReader) skipH264ScalingList(i int) {
	left := 16
	if i >= 6 {
		left = 64
	}
	for scale, present := 8, r.flag(); present && left > 0 && scale != 0; left-- {
		if code := r.golomb(); code%2 == 1 {
			scale = (scale + (code+1)/2) & 255
		} else {
			scale = (scale - code/2) & 255
		}
	}
}

// skipH265 reads up to vui_parameters_present_flag, by clause 7.3.2.2.1 of H.265.
func (r *bitReader) skipH265() {
	const profileBits, levelBits = 88, 8
	r.read(16 + 4)
	sublayers := r.read(3)
	r.read(1)
	r.at += profileBits + levelBits
	if sublayers > 0 {
		bits := 0
		for range sublayers {
			bits += profileBits*r.read(1) + levelBits*r.read(1)
		}
		r.at += 2*(8-sublayers) + bits
	}
	r.golombs(1)
	if r.golomb() == 3 {
		r.read(1)
	}
	r.golombs(2)  // the size
	if r.flag() { // cropping
		r.golombs(4)
	}
	r.golombs(2)
	orderBits := r.golomb() + 4
	r.golombs(3*(1+sublayers*r.read(1)) + 6)
	if scaled := r.flag(); scaled && r.flag() {
		r.skipH265ScalingLists()
	}
	r.read(2)
	if r.flag() { // PCM
		r.read(8)
		r.golombs(2)
		r.read(1)
	}
	r.skipH265ReferenceSets()
	if r.flag() { // long-term references
		n := r.golomb()
		r.at += n * (orderBits + 1)
	}
	r.read(2)
}

func (r *bitReader) skipH265ScalingLists() {
	for _, size := range []struct{ lists, codes int }{{6, 16}, {6, 64}, {6, 65}, {2, 65}} {
		for range size.lists {
			if r.flag() {
				r.golombs(size.codes)
			} else {
				r.golombs(1)
			}
		}
	}
}

func (r *bitReader) skipH265ReferenceSets() {
	pictures := 0 // in the set before
	for i := range min(r.golomb(), 64) {
		if i > 0 && r.flag() { // predicted from that
			r.read(1)
			r.golombs(1)
			before := pictures
			pictures = 0
			for range before + 1 {
				if used := r.flag(); used || r.flag() {
					pictures++
				}
			}
			continue
		}
		before, after := r.golomb(), r.golomb()
		pictures = min(before+after, 32)
		for range pictures {
			r.golombs(1)
			r.read(1)
		}
	}
}
