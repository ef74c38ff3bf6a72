package mcap

import (
	"encoding/binary"
	"maps"
	"slices"
)

// MessageHead is the size of what precedes a message's data in its record.
const MessageHead = RecordHead + 2 + 4 + 8 + 8

// draft is bytes on their way to a file.
type draft []byte

func (d draft) u16(n uint16) draft { return binary.LittleEndian.AppendUint16(d, n) }

func (d draft) u32(n uint32) draft { return binary.LittleEndian.AppendUint32(d, n) }

func (d draft) u64(n uint64) draft { return binary.LittleEndian.AppendUint64(d, n) }

func (d draft) text(s string) draft { return append(d.u32(uint32(len(s))), s...) }

func (d draft) pairs(m map[string]string) draft {
	var inner draft
	for _, key := range slices.Sorted(maps.Keys(m)) {
		inner = inner.text(key).text(m[key])
	}
	return d.text(string(inner))
}

// begin starts a record, whose length [draft.end] fills in.
func (d draft) begin(op Op) draft { return append(d, byte(op)).u64(0) }

func (d draft) end(start int) draft {
	binary.LittleEndian.PutUint64(d[start+1:], uint64(len(d)-start-RecordHead))
	return d
}

// BeginMessage appends the head of a message's record to b. The caller appends the data in place,
// and then calls [EndMessage] with the length that b had before.
func BeginMessage(b []byte, channel uint16, sequence uint32, time uint64) []byte {
	return draft(b).begin(OpMessage).u16(channel).u32(sequence).u64(time).u64(time)
}

// EndMessage completes the record that starts at b[start] and ends with b.
func EndMessage(b []byte, start int) []byte { return draft(b).end(start) }
