package container

import (
	"math"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

const mp4Rate = 90000 // ticks a second

// The flags of a sample.
const (
	syncSample      = 0x02000000
	dependentSample = 0x01010000
)

// mp4 makes fragmented MP4 (ISO/IEC 14496-12).
type mp4 struct {
	Header
	origin    time.Duration // the first decoding time
	delay     int64         // ticks from there to the first picture
	fragments uint32

	// Of the last sample written: its decoding time, its duration, and where that lies in the file.
	decoded, lasts, lastsAt int64
}

func newMP4(h Header, first frame.Packet) *mp4 {
	return &mp4{Header: h, origin: first.DTS, delay: max(ticks(first.PTS-first.DTS, mp4Rate), 0), decoded: -1}
}

// openBox starts a box with these words, and closeBox gives it its size.
func openBox(b []byte, name string, words ...uint32) (_ []byte, start int) {
	start = len(b)
	b = append(append(b, 0, 0, 0, 0), name...)
	for _, word := range words {
		b = be.AppendUint32(b, word)
	}
	return b, start
}

func closeBox(b []byte, start int) []byte {
	be.PutUint32(b[start:], uint32(len(b)-start))
	return b
}

// following is the decoding time of the sample after the last. No two may share one.
func (m *mp4) following(dts time.Duration) int64 {
	return max(ticks(dts-m.origin, mp4Rate), m.decoded+1)
}

// until is the last sample's duration if the next is decoded at dts.
func (m *mp4) until(dts time.Duration) int64 { return min(m.following(dts)-m.decoded, math.MaxInt32) }

// FFmpeg refuses a whole file that ends within a moof box. A crash cuts a write only between sectors,
// so each moof is kept within one.
const (
	sectorBytes = 512
	moofBytes   = 88 // without its entries
	entryBytes  = 16
	boxBytes    = 8 // of an empty one
	mostSamples = (sectorBytes - moofBytes - boxBytes) / entryBytes
)

func (m *mp4) fragment(b []byte, offset int64, packets []frame.Packet, next time.Duration) (_ []byte, start int) {
	for done := 0; done < len(packets); done += mostSamples {
		part, after := packets[done:], next
		if len(part) > mostSamples {
			part, after = part[:mostSamples], part[mostSamples].DTS
		}
		if room := int(sectorBytes - (offset+int64(len(b)))%sectorBytes); room < moofBytes+len(part)*entryBytes {
			var free int
			b, free = openBox(b, "free")
			b = closeBox(append(b, zeros[:max(room-boxBytes, 0)]...), free)
		}
		if done == 0 {
			start = len(b)
		}
		b = m.samples(b, offset, part, after)
	}
	return b, start
}

// samples appends a moof box and its mdat.
func (m *mp4) samples(b []byte, offset int64, packets []frame.Packet, next time.Duration) []byte {
	const (
		baseIsMoof = 0x020000
		version1   = 1 << 24
		everyField = 0xf01 // the data's offset, and each sample's duration, size, flags and delay
	)
	m.fragments++
	start := uint64(m.following(packets[0].DTS))
	b, moof := openBox(b, "moof")
	b = closeBox(openBox(b, "mfhd", 0, m.fragments))
	b, traf := openBox(b, "traf")
	b = closeBox(openBox(b, "tfhd", baseIsMoof, 1))
	b = closeBox(openBox(b, "tfdt", version1, uint32(start>>32), uint32(start)))
	b, trun := openBox(b, "trun", everyField, uint32(len(packets)), 0)
	entry := len(b)
	b = append(b, zeros[:len(packets)*entryBytes]...)
	b, mdat := openBox(closeBox(closeBox(closeBox(b, trun), traf), moof), "mdat")
	be.PutUint32(b[entry-4:], uint32(len(b)-moof))

	for i, p := range packets {
		after, flags, before := next, uint32(dependentSample), len(b)
		if i+1 < len(packets) {
			after = packets[i+1].DTS
		}
		if p.Key {
			flags = syncSample
		}
		m.decoded = m.following(p.DTS)
		m.lasts, m.lastsAt = m.until(after), offset+int64(entry)
		b = appendSample(b, m.Track.codec, p.Data)
		be.PutUint32(b[entry:], uint32(m.lasts))
		be.PutUint32(b[entry+4:], uint32(len(b)-before))
		be.PutUint32(b[entry+8:], flags)
		be.PutUint32(b[entry+12:], uint32(max(ticks(p.PTS-m.origin, mp4Rate)-m.decoded, 0)))
		entry += entryBytes
	}
	return closeBox(b, mdat)
}

// amend is for players that add up the durations, as GStreamer does, where others read each
// fragment's own time.
func (m *mp4) amend(b []byte, next time.Duration) ([]byte, int64) {
	if lasts := m.until(next); lasts != m.lasts {
		b = be.AppendUint32(b, uint32(lasts))
	}
	return b, m.lastsAt
}

func (m *mp4) index(b []byte, points []seekPoint) []byte {
	b, mfra := openBox(b, "mfra")
	b, tfra := openBox(b, "tfra", 1<<24, 1, 0, uint32(len(points)))
	for _, p := range points {
		b = be.AppendUint64(b, uint64(ticks(p.time, mp4Rate)+m.delay))
		b = append(be.AppendUint64(b, uint64(p.offset)), 1, 1, 1) // the first sample of the first run
	}
	const mfroBytes = 16
	b = closeBox(b, tfra)
	return closeBox(closeBox(openBox(b, "mfro", 0, uint32(len(b)-mfra+mfroBytes))), mfra)
}
