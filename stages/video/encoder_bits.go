package video

import "bytes"

// bitReader walks a NAL unit. Past its end, it reads zeros.
type bitReader struct {
	bits []byte // one in each
	at   int
}

func newBitReader(unit []byte) *bitReader {
	r := new(bitReader)
	for _, b := range bytes.ReplaceAll(unit, []byte{0, 0, 3}, []byte{0, 0}) {
		for shift := 7; shift >= 0; shift-- {
			r.bits = append(r.bits, b>>shift&1)
		}
	}
	return r
}

// unitOfBits is the way back, which keeps start codes out of the unit.
func unitOfBits(bits []byte) (unit []byte) {
	for r := (bitReader{bits: bits}); r.at < len(bits); {
		b := byte(r.read(8))
		if b <= 3 && bytes.HasSuffix(unit, []byte{0, 0}) {
			unit = append(unit, 3)
		}
		unit = append(unit, b)
	}
	return unit
}

func (r *bitReader) read(n int) (value int) {
	for range n {
		if value <<= 1; r.at < len(r.bits) {
			value |= int(r.bits[r.at])
		}
		r.at++
	}
	return value
}

func (r *bitReader) flag() bool { return r.read(1) == 1 }

// skipIf passes a flag, and n bits more if that is set.
func (r *bitReader) skipIf(n int) {
	if r.flag() {
		r.at += n
	}
}

// golomb reads an exponential Golomb code.
func (r *bitReader) golomb() int {
	zeros := 0
	for zeros < 24 && !r.flag() {
		zeros++
	}
	return 1<<zeros - 1 + r.read(zeros)
}

func (r *bitReader) golombs(n int) {
	for ; n > 0 && r.at < len(r.bits); n-- {
		r.golomb()
	}
}
