package mcap

import (
	"hash/crc32"
	"io"
)

// summer writes the summary, of which the footer has a CRC.
type summer struct {
	*Writer
	crc uint32
}

func (s *summer) Write(b []byte) (int, error) {
	s.crc = crc32.Update(s.crc, crc32.IEEETable, b)
	s.put(b)
	return len(b), s.err
}

// Close ends the file with its summary. It closes neither the file nor the spill.
func (w *Writer) Close() error {
	w.put(draft{}.begin(OpDataEnd).u32(0).end(0)) // without a CRC of all the data, which the chunks' would repeat
	w.summarize(w.statistics())
	w.note(0, w.spilled.Flush())
	_, err := w.spill.Seek(0, io.SeekStart)
	w.note(0, err)

	s, summary := &summer{Writer: w}, w.offset
	var groups draft
	for _, op := range []Op{OpSchema, OpChannel, OpStatistics, OpMetadataIndex, OpAttachmentIndex, OpChunkIndex} {
		start := w.offset
		if w.note(s.Write(w.summary[op])); op == OpChunkIndex {
			_, err := io.Copy(s, w.spill)
			w.note(0, err)
		}
		if w.offset > start {
			groups = append(groups.begin(OpSummaryOffset), byte(op)).u64(start).u64(w.offset - start).end(len(groups))
		}
	}
	w.note(s.Write(append(groups, byte(OpFooter)).u64(8 + 8 + 4).u64(summary).u64(w.offset)))
	w.put(append(draft{}.u32(s.crc), Magic...))
	_, err = w.Flush()
	return err
}

func (w *Writer) statistics() draft {
	var total uint64
	var each draft
	for id, t := range w.ledgers {
		if t.count > 0 {
			total, each = total+t.count, each.u16(uint16(id)).u64(t.count)
		}
	}
	return draft{}.begin(OpStatistics).u64(total).u16(uint16(w.counts[OpSchema])).u32(w.counts[OpChannel]).
		u32(w.counts[OpAttachmentIndex]).u32(w.counts[OpMetadataIndex]).u32(w.counts[OpChunkIndex]).
		u64(min(w.first, w.last)).u64(w.last).text(string(each)).end(0)
}
