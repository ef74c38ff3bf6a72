package mcap

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// Reader gives the messages of some channels in the order in which a file holds them. It needs no summary,
// and its memory does not grow with the file. The zero value is ready for Open.
type Reader struct {
	window   window
	unpacker unpacker
	wanted   func(channel uint16) bool
	define   func(Op, []byte) error // takes the schemas and channels, in a survey
	thorough bool                   // passes over no chunk

	offset  int64  // of the next record outside the chunk
	chunk   cursor // what is left of the present one
	indexed []indexCount
	message Message
}

// indexCount is how many messages of a channel a chunk holds.
type indexCount struct {
	channel uint16
	count   int
}

// Open starts on a file, with the buffers of the last.
func (r *Reader) Open(file io.ReaderAt, size int64, wanted func(channel uint16) bool) error {
	r.wanted, r.offset, r.chunk = wanted, int64(len(Magic)), cursor{}
	return r.window.open(file, size)
}

// Offset is how far the file has been read.
func (r *Reader) Offset() int64 { return min(r.offset, r.window.size) }

// Next returns a message that lasts until the next call. The end is io.EOF or [ErrCut]. It may be called
// again after a [*ChunkError] or the context's error.
func (r *Reader) Next(ctx context.Context) (*Message, error) {
	for {
		op, content, err := r.record(ctx)
		switch c := (cursor{rest: content}); {
		case err != nil:
			return nil, err
		case op == OpMessage:
			if r.message = c.message(); c.short {
				return nil, &brokenError{r.offset}
			}
			if r.wanted(r.message.ChannelID) {
				return &r.message, nil
			}
		case r.define != nil && (op == OpSchema || op == OpChannel):
			if err := r.define(op, content); err != nil {
				return nil, err
			}
		}
	}
}

// record returns the next record, within a chunk or outside, or the Op 0 for one that was passed over.
func (r *Reader) record(ctx context.Context) (Op, []byte, error) {
	if err := ctx.Err(); err != nil {
		return 0, nil, err
	}
	if len(r.chunk.rest) > 0 {
		if op, content := r.chunk.record(); !r.chunk.short { // only a cut chunk falls short
			return op, content, nil
		}
	}
	s, err := r.window.span(ctx, r.offset)
	switch {
	case err != nil:
		return 0, nil, err
	case s.op == OpChunk:
		return 0, nil, r.enter(ctx, s)
	case s.cut:
		return 0, nil, ErrCut
	case s.op == OpMessageIndex:
		return 0, nil, r.orphans(ctx)
	case s.op == OpDataEnd || s.op == OpFooter:
		return 0, nil, r.end(s)
	}
	content, err := r.loose(s)
	if err != nil {
		return 0, nil, err
	}
	if r.offset = s.end; content == nil {
		return 0, nil, nil
	}
	return s.op, content, nil
}

// loose reads a record that lies outside the chunks, if it is of use.
func (r *Reader) loose(s span) ([]byte, error) {
	switch {
	case s.op == OpMessage:
		head, err := r.window.at(s.start, 2)
		if c := (cursor{rest: head}); err != nil || !r.wanted(uint16(c.uint(2))) {
			return nil, err
		}
	case r.define == nil || s.op != OpSchema && s.op != OpChannel:
		return nil, nil
	}
	if s.size() > MaxRecord {
		return nil, fmt.Errorf("the record at byte %d is larger than %d MiB, the limit", s.offset(), MaxRecord>>20)
	}
	return r.window.at(s.start, int(s.size()))
}

func (r *Reader) end(s span) error {
	const longest = 32 // more than either record takes, and less than a chunk whose Op is damaged
	switch {
	case s.size() > longest:
		return &brokenError{s.offset()}
	case r.window.closed:
		return io.EOF
	}
	return ErrCut
}

// enter unpacks a chunk, unless its indexes show that it holds nothing that is wanted.
func (r *Reader) enter(ctx context.Context, s span) error {
	next, whole, err := r.indexes(ctx, s.end)
	if err != nil {
		return err
	}
	if whole && !r.thorough && !r.wantsAny() {
		r.offset = next
		return nil
	}
	var records []byte
	if err = errPastLimit; s.size() <= MaxRecord {
		if records, err = r.window.at(s.start, int(s.size())); err != nil {
			return err
		}
		records, err = r.unpacker.unpack(records, s.cut)
	}
	if _, broken := errors.AsType[*brokenError](err); broken {
		return &brokenError{s.offset()}
	}
	if r.offset, r.chunk = next, (cursor{rest: records}); err != nil {
		return r.lose(s.offset(), whole, err)
	}
	return nil
}

// indexes tallies the message indexes from an offset on. They are whole if a chunk has some, and
// something that may follow them does.
func (r *Reader) indexes(ctx context.Context, offset int64) (next int64, whole bool, err error) {
	const indexHead, entrySize = 2 + 4, 8 + 8
	for r.indexed = r.indexed[:0]; len(r.indexed) < 1<<16; {
		s, err := r.window.span(ctx, offset)
		if err != nil || s.op != OpMessageIndex || s.cut {
			// An error here comes again, in its turn.
			return offset, err == nil && s.op != OpMessageIndex && s.op <= OpDataEnd && len(r.indexed) > 0, ctx.Err()
		}
		head, err := r.window.at(s.start, indexHead)
		if err != nil {
			return offset, false, err
		}
		c := cursor{rest: head}
		channel, size := uint16(c.uint(2)), int64(c.uint(4))
		if size > s.size()-indexHead {
			size = entrySize // a damaged index stands for some messages
		}
		if offset = s.end; size > 0 { // some writers list every channel that they have met
			r.indexed = append(r.indexed, indexCount{channel, int(size / entrySize)})
		}
	}
	return offset, false, nil
}

func (r *Reader) wantsAny() (wants bool) {
	for _, t := range r.indexed {
		wants = r.wanted(t.channel) || wants // a survey must hear of each
	}
	return wants
}

// orphans reports indexes that follow no chunk, which shows that one has been taken for something else.
func (r *Reader) orphans(ctx context.Context) error {
	offset := r.offset
	next, whole, err := r.indexes(ctx, offset)
	if err != nil {
		return err
	}
	if r.offset = next; !r.wantsAny() {
		return nil
	}
	return r.lose(offset, whole, errors.New("only its index is left"))
}

func (r *Reader) lose(offset int64, indexed bool, cause error) error {
	e := &ChunkError{Offset: offset, Err: cause}
	if indexed {
		e.Lost = map[uint16]int{}
		for _, t := range r.indexed {
			if r.wanted(t.channel) {
				e.Lost[t.channel] += t.count
			}
		}
	}
	return e
}
