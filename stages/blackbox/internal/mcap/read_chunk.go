package mcap

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// ChunkError is the loss of one chunk. The reader can go on behind it.
type ChunkError struct {
	Offset int64
	Lost   map[uint16]int // the messages of each wanted channel; nil if no index tells
	Err    error
}

func (e *ChunkError) Error() string {
	return fmt.Sprintf("the chunk at byte %d cannot be read: %v", e.Offset, e.Err)
}

// unpacker turns chunks into their records, in storage that it reuses.
type unpacker struct {
	plain  []byte
	zstd   *zstd.Decoder
	lz4    *lz4.Reader
	packed bytes.Reader
}

var errPastLimit = fmt.Errorf("it is larger than %d MiB, the limit; rewrite the file with smaller chunks, as mcap compress does", MaxRecord>>20)

// unpack checks a chunk's content and returns its records. Of a cut one, which no checksum can vouch
// for, it returns as much as is there.
func (u *unpacker) unpack(content []byte, cut bool) ([]byte, error) {
	c := cursor{rest: content}
	c.bytes(16) // the first and last times
	size, crc, compression, stored := c.uint(8), uint32(c.uint(4)), c.text(), c.uint(8)
	switch {
	case cut && c.short:
		return nil, nil
	case c.short || !cut && stored > uint64(len(c.rest)):
		return nil, errors.New("its lengths disagree")
	case cut && stored <= uint64(len(c.rest)):
		return nil, &brokenError{} // the records end within the file, so it is the outer length that lies
	case size > MaxRecord:
		return nil, errPastLimit
	}
	records, err := u.inflate(compression, c.rest[:min(stored, uint64(len(c.rest)))], int(size))
	switch {
	case cut:
		return records, nil
	case err != nil:
		return nil, err
	case len(records) != int(size):
		return nil, fmt.Errorf("it does not hold the %d bytes that it claims", size)
	case crc != 0 && crc32.ChecksumIEEE(records) != crc:
		return nil, errors.New("its checksum is wrong")
	}
	for c := (cursor{rest: records}); len(c.rest) > 0; {
		if op, _ := c.record(); op == 0 || c.short {
			return nil, errors.New("its records are out of step")
		}
	}
	return records, nil
}

// inflate gives up soon after size bytes. What it returns with an error is good as far as it goes. A claim
// beyond what the format can make of so few bytes reserves no memory.
func (u *unpacker) inflate(compression, packed []byte, size int) (plain []byte, err error) {
	const (
		zstdRatio, lz4Ratio = 1 << 15, 1 << 8 // the best possible
		slack               = 64              // lets zstd take its fast path, and shows a surplus
	)
	switch string(compression) {
	case "":
		return packed, nil
	case Zstd:
		if u.zstd == nil {
			u.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
			if err != nil {
				return nil, err
			}
		}
		u.plain = resized(u.plain, min(size, len(packed)*zstdRatio)+slack)
		return u.zstd.DecodeAll(packed, u.plain[:0:len(u.plain)])
	case LZ4:
		if u.lz4 == nil {
			u.lz4 = lz4.NewReader(nil)
		}
		u.packed.Reset(packed)
		u.lz4.Reset(&u.packed)
		u.plain = resized(u.plain, min(size, len(packed)*lz4Ratio)+slack)
		n := 0
		for err == nil && n < len(u.plain) {
			var got int
			got, err = u.lz4.Read(u.plain[n:])
			n += got
		}
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return u.plain[:n], err
	}
	return nil, fmt.Errorf("its compression, %.20q, is neither zstd nor lz4", compression)
}
