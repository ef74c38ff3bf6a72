package mcap

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// maxNames bounds the memory that a file's topics, types and metadata take.
const maxNames = 16 << 20

// Contents is what a file holds.
type Contents struct {
	Closed   bool       // it ends with a footer
	Metadata []Metadata // that which precedes the first message
	Channels map[uint16]*Channel
	Types    map[uint16]string // the schemas' names
	// Used has the channels with messages. It is nil where that is unknown.
	Used map[uint16]bool
	// Damage is the first fault that may have hidden some of these.
	Damage error

	spent int
}

// Survey reads a file's summary. Without a sound one it goes through the file, and unpacks the
// chunks in which a channel first appears.
func Survey(ctx context.Context, file io.ReaderAt, size int64) (*Contents, error) {
	r, c := &Reader{}, &Contents{}
	if err := r.Open(file, size, nil); err != nil {
		return nil, err
	}
	c.Closed = r.window.closed
	if err := c.readLead(ctx, &r.window); err != nil {
		return nil, err
	}
	if c.readSummary(ctx, &r.window) && c.complete() {
		return c, nil
	}
	err := c.scan(ctx, r)
	if err == nil && !c.complete() { // a writer may define a channel in a chunk before its first message's
		r.thorough = true
		err = c.scan(ctx, r)
	}
	return c, err
}

func (c *Contents) forgetChannels() {
	c.Channels, c.Types, c.Used, c.Damage, c.spent = map[uint16]*Channel{}, map[uint16]string{}, nil, nil, 0
}

func (c *Contents) complete() bool {
	for id := range c.Used {
		if c.Channels[id] == nil {
			return false
		}
	}
	for _, channel := range c.Channels {
		if _, known := c.Types[channel.SchemaID]; !known && channel.SchemaID != 0 {
			return false
		}
	}
	return len(c.Channels) > 0
}

// readLead leaves faults of the file to whoever reads it next.
func (c *Contents) readLead(ctx context.Context, w *window) error {
	for offset := int64(len(Magic)); ctx.Err() == nil; {
		s, err := w.span(ctx, offset)
		if err != nil || s.cut || s.op == OpChunk || s.op == OpMessage || s.op == OpDataEnd {
			break
		}
		if offset = s.end; s.op != OpMetadata || s.size() > maxNames {
			continue
		}
		content, err := w.at(s.start, int(s.size()))
		if err == nil {
			err = c.define(s.op, content)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c *Contents) readSummary(ctx context.Context, w *window) bool {
	if c.forgetChannels(); !w.closed {
		return false
	}
	end := w.size - trailerSize
	footer, err := w.at(end+RecordHead, footerSize-RecordHead)
	f := cursor{rest: footer}
	start, _, crc := int64(f.uint(8)), f.uint(8), uint32(f.uint(4))
	if err != nil || start <= 0 || start > end {
		return false
	}
	for offset := start; offset < end; {
		s, err := w.span(ctx, offset)
		if err != nil || ctx.Err() != nil {
			return false
		}
		if offset = s.end; s.op == OpSchema || s.op == OpChannel || s.op == OpStatistics {
			if content, err := w.at(s.start, int(min(s.size(), maxNames))); err != nil || c.define(s.op, content) != nil {
				return false
			}
		}
	}
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, io.NewSectionReader(w.file, start, end+footerSize-4-start))
	return err == nil && (crc == 0 || sum.Sum32() == crc)
}

func (c *Contents) scan(ctx context.Context, r *Reader) error {
	c.forgetChannels()
	c.Used = map[uint16]bool{}
	r.offset, r.chunk, r.define = int64(len(Magic)), cursor{}, c.define
	r.wanted = func(id uint16) bool {
		c.Used[id] = true
		return c.Channels[id] == nil
	}
	for {
		_, err := r.Next(ctx)
		_, lost := errors.AsType[*ChunkError](err)
		_, broken := errors.AsType[*brokenError](err)
		if (lost || broken) && c.Damage == nil {
			c.Damage = err
		}
		switch {
		case broken || errors.Is(err, io.EOF) || errors.Is(err, ErrCut):
			return nil
		case err != nil && !lost:
			return err
		}
	}
}

// define takes note of a record, unless it is cut short or repeats an ID.
func (c *Contents) define(op Op, content []byte) error {
	switch f := (cursor{rest: content}); op {
	case OpSchema:
		id := uint16(f.uint(2))
		if _, known := c.Types[id]; !known {
			if name := c.keep(&f); !f.short {
				c.Types[id] = name
			}
		}
	case OpChannel:
		if id := uint16(f.uint(2)); c.Channels[id] == nil {
			channel := &Channel{ID: id, SchemaID: uint16(f.uint(2)), Topic: c.keep(&f), Encoding: c.keep(&f), Metadata: c.keepPairs(&f)}
			if !f.short {
				c.Channels[id] = channel
			}
		}
	case OpMetadata:
		c.Metadata = append(c.Metadata, Metadata{Name: c.keep(&f), Values: c.keepPairs(&f)})
	case OpStatistics:
		f.bytes(8 + 2 + 4*4 + 2*8) // the totals and the times
		counts := cursor{rest: f.text()}
		if len(counts.rest) > 0 { // a writer need not count
			c.Used = map[uint16]bool{}
		}
		for len(counts.rest) > 0 {
			if id, count := uint16(counts.uint(2)), counts.uint(8); count > 0 {
				c.Used[id] = true
			}
		}
	}
	if c.spent > maxNames {
		return fmt.Errorf("its topics and their metadata take more than %d MiB, the limit; pick out the cameras, as mcap filter does", maxNames>>20)
	}
	return nil
}

func (c *Contents) keep(f *cursor) string {
	const overhead = 64 // of a string in a map
	text := f.text()
	if c.spent += len(text) + overhead; c.spent > maxNames {
		return ""
	}
	return string(text)
}

func (c *Contents) keepPairs(f *cursor) map[string]string {
	pairs := map[string]string{}
	for list := (cursor{rest: f.text()}); len(list.rest) > 0 && c.spent <= maxNames; {
		key := c.keep(&list)
		pairs[key] = c.keep(&list)
	}
	return pairs
}
