// Package cdr reads and writes the encoding of ROS 2's messages: plain CDR, in which each number
// lies at a multiple of its size. A [Reader] or a [Writer] belongs to one goroutine.
package cdr

import (
	"encoding/binary"
	"math"
	"time"
)

const headerBytes = 4 // two name the byte order; alignment counts from their end

// Writer appends one little-endian message to B.
type Writer struct {
	B    []byte
	body int
}

// NewWriter starts a message at the end of b.
func NewWriter(b []byte) Writer { return Writer{append(b, 0, 1, 0, 0), len(b) + headerBytes} }

func (w *Writer) aligned(size int) []byte {
	var zeros [8]byte
	return append(w.B, zeros[:(w.body-len(w.B))&(size-1)]...)
}

// Uint8 appends a byte.
func (w *Writer) Uint8(n uint8) { w.B = append(w.B, n) }

// Bool appends a flag.
func (w *Writer) Bool(set bool) {
	if w.Uint8(0); set {
		w.B[len(w.B)-1] = 1
	}
}

// Uint32 appends a number, or the length of a sequence.
func (w *Writer) Uint32(n uint32) { w.B = binary.LittleEndian.AppendUint32(w.aligned(4), n) }

// Uint64 appends a number.
func (w *Writer) Uint64(n uint64) { w.B = binary.LittleEndian.AppendUint64(w.aligned(8), n) }

// Float32 appends a number.
func (w *Writer) Float32(x float32) { w.Uint32(math.Float32bits(x)) }

// Float64 appends a number.
func (w *Writer) Float64(x float64) { w.Uint64(math.Float64bits(x)) }

// Text appends a string.
func (w *Writer) Text(s string) {
	w.Uint32(uint32(len(s) + 1))
	w.B = append(append(w.B, s...), 0)
}

// Time appends a builtin_interfaces/Time.
func (w *Writer) Time(t time.Time) {
	w.Uint32(uint32(t.Unix()))
	w.Uint32(uint32(t.Nanosecond()))
}
