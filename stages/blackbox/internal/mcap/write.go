package mcap

import (
	"bufio"
	"hash/crc32"
	"io"
	"math"
)

// Writer writes a file from its start to its end, and never goes back. What it has flushed can be read
// without the rest. After an error it writes no more, and [Writer.Flush] and [Writer.Close] return that.
//
// Schemas and channels stand outside the chunks, so that a reader may pass over any chunk.
type Writer struct {
	out     *bufio.Writer
	offset  uint64
	packer  *Packer
	scratch draft
	err     error

	// The summary's records, by kind. Those of the chunks grow with the file, so they wait in spill.
	summary [OpDataEnd]draft
	counts  [OpDataEnd]uint32
	spill   io.ReadWriteSeeker
	spilled *bufio.Writer

	ledgers     []ledger // by channel ID
	first, last uint64   // log times
}

// ledger follows one channel's messages.
type ledger struct {
	count uint64
	index draft // of those in the chunk that is being written
}

// NewWriter starts a file. Spill is empty storage that holds about 150 bytes a chunk until Close.
func NewWriter(out io.Writer, spill io.ReadWriteSeeker, p *Packer, profile, library string) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 32<<10), spill: spill, spilled: bufio.NewWriter(spill), packer: p, first: math.MaxUint64}
	w.put([]byte(Magic))
	w.put(draft{}.begin(OpHeader).text(profile).text(library).end(0))
	return w
}

func (w *Writer) note(_ int, err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *Writer) put(b []byte) {
	if w.offset += uint64(len(b)); w.err == nil {
		w.note(w.out.Write(b))
	}
}

func (w *Writer) summarize(record draft) {
	op := record[0]
	w.summary[op] = append(w.summary[op], record...)
	w.counts[op]++
}

// AddSchema must come before the schema's channels, once.
func (w *Writer) AddSchema(s Schema) {
	record := draft{}.begin(OpSchema).u16(s.ID).text(s.Name).text(s.Encoding).text(string(s.Data)).end(0)
	w.put(record)
	w.summarize(record)
}

// AddChannel must come before the channel's messages, once.
func (w *Writer) AddChannel(c Channel) {
	record := draft{}.begin(OpChannel).u16(c.ID).u16(c.SchemaID).text(c.Topic).text(c.Encoding).pairs(c.Metadata).end(0)
	w.put(record)
	w.summarize(record)
	for len(w.ledgers) <= int(c.ID) {
		w.ledgers = append(w.ledgers, ledger{})
	}
}

// AddMetadata writes facts about the file.
func (w *Writer) AddMetadata(m Metadata) {
	record := draft{}.begin(OpMetadata).text(m.Name).pairs(m.Values).end(0)
	w.summarize(draft{}.begin(OpMetadataIndex).u64(w.offset).u64(uint64(len(record))).text(m.Name).end(0))
	w.put(record)
}

// Attach writes a named file into this one.
func (w *Writer) Attach(name, mediaType string, time uint64, data []byte) {
	size := uint64(len(data))
	record := append(draft{}.begin(OpAttachment).u64(time).u64(time).text(name).text(mediaType).u64(size), data...)
	record = record.u32(crc32.ChecksumIEEE(record[RecordHead:])).end(0)
	w.summarize(draft{}.begin(OpAttachmentIndex).u64(w.offset).u64(uint64(len(record))).
		u64(time).u64(time).u64(size).text(name).text(mediaType).end(0))
	w.put(record)
}

// Flush writes all that has been added, and returns the file's size.
func (w *Writer) Flush() (size int64, err error) {
	if w.err == nil {
		w.err = w.out.Flush()
	}
	return int64(w.offset), w.err
}
