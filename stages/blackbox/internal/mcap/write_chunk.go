package mcap

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Packer compresses chunks, for one [Writer] at a time, on the caller's goroutine.
type Packer struct {
	name    string
	encoder interface {
		io.WriteCloser
		Reset(io.Writer)
	}
	packed bytes.Buffer
	whole  [1][]byte
}

// NewPacker takes [Zstd], [LZ4], or the empty name for no compression. The chunks have a CRC, so
// neither adds a checksum.
func NewPacker(name string) (p *Packer, err error) {
	switch p = (&Packer{name: name}); name {
	case "":
	case Zstd:
		p.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true))
	case LZ4:
		encoder := lz4.NewWriter(nil)
		p.encoder, err = encoder, encoder.Apply(lz4.BlockSizeOption(lz4.Block256Kb), lz4.ChecksumOption(false))
	default:
		err = fmt.Errorf("compression %q is unknown", name)
	}
	return p, err
}

// pack returns what a chunk stores for the parts, which lasts until the next call.
func (p *Packer) pack(parts [][]byte) ([][]byte, error) {
	if p.encoder == nil {
		return parts, nil
	}
	p.packed.Reset()
	p.encoder.Reset(&p.packed)
	for _, part := range parts {
		if _, err := p.encoder.Write(part); err != nil {
			return nil, err
		}
	}
	err := p.encoder.Close()
	p.whole[0] = p.packed.Bytes()
	return p.whole[:], err
}

// AddChunk writes a chunk and its message indexes. Each part is whole records from [BeginMessage],
// and there is one at least.
func (w *Writer) AddChunk(parts [][]byte) {
	first, last, size, crc := w.survey(parts)
	w.first, w.last = min(w.first, first), max(w.last, last)
	stored, err := w.packer.pack(parts)
	w.note(0, err)
	var storedSize uint64
	for _, part := range stored {
		storedSize += uint64(len(part))
	}

	start := w.offset
	d := w.scratch[:0].begin(OpChunk).u64(first).u64(last).u64(size).u32(crc).text(w.packer.name).u64(storedSize)
	binary.LittleEndian.PutUint64(d[1:], uint64(len(d)-RecordHead)+storedSize)
	w.put(d)
	for _, part := range stored {
		w.put(part)
	}

	end := w.offset
	d = d[:0].begin(OpChunkIndex).u64(first).u64(last).u64(start).u64(end - start).u32(0)
	offsets := len(d)
	for id := range w.ledgers {
		if t := &w.ledgers[id]; len(t.index) > 0 {
			d = d.u16(uint16(id)).u64(w.offset)
			binary.LittleEndian.PutUint32(t.index[RecordHead+2:], uint32(len(t.index)-RecordHead-2-4))
			w.put(t.index.end(0))
			t.index = t.index[:0]
		}
	}
	binary.LittleEndian.PutUint32(d[offsets-4:], uint32(len(d)-offsets))
	w.scratch = d.u64(w.offset - end).text(w.packer.name).u64(storedSize).u64(size).end(0)
	w.note(w.spilled.Write(w.scratch))
	w.counts[OpChunkIndex]++
}

// survey enters the messages in their channels' ledgers.
func (w *Writer) survey(parts [][]byte) (first, last, size uint64, crc uint32) {
	first = math.MaxUint64
	for _, part := range parts {
		crc = crc32.Update(crc, crc32.IEEETable, part)
		for len(part) > 0 {
			length := RecordHead + binary.LittleEndian.Uint64(part[1:])
			id, time := binary.LittleEndian.Uint16(part[RecordHead:]), binary.LittleEndian.Uint64(part[RecordHead+2+4:])
			t := &w.ledgers[id]
			if t.count++; len(t.index) == 0 {
				t.index = t.index.begin(OpMessageIndex).u16(id).u32(0)
			}
			t.index = t.index.u64(time).u64(size)
			first, last, size, part = min(first, time), max(last, time), size+length, part[length:]
		}
	}
	return first, last, size, crc
}
