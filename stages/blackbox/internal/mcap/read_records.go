package mcap

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// MaxRecord is the most bytes that a reader takes in one chunk, before or after decompression, or
// in a message outside any.
const MaxRecord = 256 << 20

const (
	footerSize  = RecordHead + 8 + 8 + 4
	trailerSize = int64(footerSize + len(Magic))
)

// ErrCut is the end of a file that was never closed, or was not copied whole.
var ErrCut = errors.New("it is cut off")

// ErrNotMCAP is the error for a file that does not start with [Magic].
var ErrNotMCAP = errors.New("it is not an MCAP file")

// brokenError says that records cannot be told apart from some byte on.
type brokenError struct{ at int64 }

func (e *brokenError) Error() string {
	return fmt.Sprintf("it is damaged at byte %d, and nothing beyond that can be found; copy it again", e.at)
}

// window reads a file through one buffer, which grows to the largest record.
type window struct {
	file   io.ReaderAt
	size   int64
	closed bool // the file ends with a footer

	start int64
	held  []byte
}

func (w *window) open(file io.ReaderAt, size int64) error {
	*w = window{file: file, size: size, held: w.held[:0]}
	head, err := w.at(0, len(Magic))
	switch {
	case err != nil:
		return err
	case string(head) != Magic[:len(head)]:
		return ErrNotMCAP
	case size < int64(len(Magic))+trailerSize:
		return nil
	}
	tail, err := w.at(size-trailerSize, int(trailerSize))
	w.closed = err == nil && Op(tail[0]) == OpFooter && string(tail[footerSize:]) == Magic
	return err
}

// at returns n bytes, or fewer where the file ends. They last until the next call.
func (w *window) at(offset int64, n int) ([]byte, error) {
	const readAhead = 8 << 10
	left := max(w.size-offset, 0)
	n = int(min(int64(n), left))
	if offset < w.start || offset+int64(n) > w.start+int64(len(w.held)) {
		w.start, w.held = offset, resized(w.held, int(min(int64(max(n, readAhead)), left)))
		if got, err := w.file.ReadAt(w.held, offset); got < len(w.held) {
			if w.held = w.held[:0]; errors.Is(err, io.EOF) {
				err = errors.New("it became shorter while it was read")
			}
			return nil, err
		}
	}
	return w.held[offset-w.start:][:n], nil
}

// resized leaves some room, since the chunks of one file differ a little in size.
func resized(b []byte, n int) []byte {
	if n > cap(b) {
		return make([]byte, n, min(n+n/4, max(n, MaxRecord)))
	}
	return b[:n]
}

// span is where a record's content lies. A cut one is given only as far as the file goes.
type span struct {
	op         Op
	start, end int64
	cut        bool
}

func (s span) offset() int64 { return s.start - RecordHead }

func (s span) size() int64 { return s.end - s.start }

// span reads the head of the record at an offset.
func (w *window) span(ctx context.Context, offset int64) (span, error) {
	head, err := w.at(offset, RecordHead)
	if err != nil {
		return span{}, err
	}
	if len(head) < RecordHead {
		return span{}, w.ranOut(offset)
	}
	s, length := span{op: Op(head[0]), start: offset + RecordHead}, binary.LittleEndian.Uint64(head[1:])
	switch fits := length <= uint64(w.size-s.start); {
	case s.op == 0:
		return s, w.blank(ctx, offset)
	case fits:
		s.end = s.start + int64(length)
	case w.closed || s.op > OpDataEnd || s.op != OpAttachment && length > 2*MaxRecord:
		return s, &brokenError{offset}
	default:
		s.end, s.cut = w.size, true
	}
	return s, nil
}

func (w *window) ranOut(offset int64) error {
	if w.closed {
		return &brokenError{offset}
	}
	return ErrCut
}

// blank tells the zeros that a power cut leaves at a file's end from a hole in its middle.
func (w *window) blank(ctx context.Context, offset int64) error {
	const step = 1 << 20
	for at := offset; at < w.size; at += step {
		b, err := w.at(at, step)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if slices.ContainsFunc(b, func(c byte) bool { return c != 0 }) {
			return &brokenError{offset}
		}
	}
	return ErrCut
}

// cursor takes the fields of a record in turn. Once one is missing, short is set and all are zero.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) bytes(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.rest, c.short = nil, true
		return nil
	}
	b := c.rest[:n]
	c.rest = c.rest[n:]
	return b
}

func (c *cursor) uint(size uint64) (v uint64) {
	for i, b := range c.bytes(size) {
		v |= uint64(b) << (8 * i)
	}
	return v
}

func (c *cursor) text() []byte { return c.bytes(c.uint(4)) }

func (c *cursor) record() (Op, []byte) { return Op(c.uint(1)), c.bytes(c.uint(8)) }

func (c *cursor) message() Message {
	m := Message{ChannelID: uint16(c.uint(2)), Sequence: uint32(c.uint(4)), LogTime: c.uint(8), PublishTime: c.uint(8)}
	m.Data = c.rest
	return m
}
