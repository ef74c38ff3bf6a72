package cdr

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"time"
)

var (
	errShort   = errors.New("the message ends before its last field")
	errForeign = errors.New("the message is not plain CDR")
)

// Reader takes one message apart, in either byte order. After an error it gives zeros.
type Reader struct {
	body  []byte
	at    int
	order binary.ByteOrder
	err   error
}

// NewReader starts on a message.
func NewReader(message []byte) Reader {
	if len(message) < headerBytes || message[0] != 0 || message[1] > 1 {
		return Reader{order: binary.LittleEndian, err: errForeign}
	}
	return Reader{body: message[headerBytes:], order: [...]binary.ByteOrder{binary.BigEndian, binary.LittleEndian}[message[1]]}
}

// Err is the first error.
func (r *Reader) Err() error { return r.err }

var zeros [8]byte

func (r *Reader) take(size, align int) []byte {
	from := r.at + -r.at&(align-1)
	if r.err == nil && size > len(r.body)-from {
		r.err = errShort
	}
	if r.err != nil {
		return zeros[:min(size, len(zeros))]
	}
	r.at = from + size
	return r.body[from:r.at]
}

// Uint8 reads a byte.
func (r *Reader) Uint8() uint8 { return r.take(1, 1)[0] }

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Uint8() != 0 }

// Uint32 reads a number.
func (r *Reader) Uint32() uint32 { return r.order.Uint32(r.take(4, 4)) }

// Uint64 reads a number.
func (r *Reader) Uint64() uint64 { return r.order.Uint64(r.take(8, 8)) }

// Float32 reads a number.
func (r *Reader) Float32() float32 { return math.Float32frombits(r.Uint32()) }

// Float64 reads a number.
func (r *Reader) Float64() float64 { return math.Float64frombits(r.Uint64()) }

// Count reads the length of a sequence whose items take at least itemBytes each. It is never
// more than the rest of the message can hold.
func (r *Reader) Count(itemBytes int) int {
	n := uint64(r.Uint32())
	if n*uint64(itemBytes) > uint64(len(r.body)-r.at) {
		r.err = errShort
		return 0
	}
	return int(n)
}

// Bytes reads a sequence of bytes, which stay in the message.
func (r *Reader) Bytes() []byte { return r.take(r.Count(1), 1) }

// Text reads a string, which stays in the message.
func (r *Reader) Text() []byte { return bytes.TrimSuffix(r.Bytes(), zeros[:1]) }

// Time reads a builtin_interfaces/Time, as one from 1970 to 2106.
func (r *Reader) Time() time.Time { return time.Unix(int64(r.Uint32()), int64(r.Uint32())) }
