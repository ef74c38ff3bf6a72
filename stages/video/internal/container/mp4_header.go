package container

import (
	"bytes"

	"github.com/eglpipe/eglpipe/frame"
)

const (
	mp4Brands = "\x00\x00\x00\x1cftypisom\x00\x00\x02\x00isomiso6mp41"
	mp4Epoch  = 2082844800 // seconds from 1904 to 1970
)

var zeros [sectorBytes]byte

func box(name string, parts ...[]byte) []byte {
	b, start := openBox(nil, name)
	return closeBox(append(b, bytes.Join(parts, nil)...), start)
}

func u32(words ...uint32) (b []byte) {
	for _, word := range words {
		b = be.AppendUint32(b, word)
	}
	return b
}

func u64(n int64) []byte { return be.AppendUint64(nil, uint64(n)) }

func (m *mp4) header(b []byte, end *extent) []byte {
	const one, undetermined = 0x10000, 0x55c4 // in 16.16 bits; a language
	duration, total := u64(0), box("free", zeros[:12])
	if end != nil {
		duration = u64(ticks(end.duration, mp4Rate))
		total = box("mehd", u32(1<<24), duration)
	}
	start := u64(m.Start.Unix() + mp4Epoch)
	identity := u32(one, 0, 0, 0, one, 0, 0, 0, 1<<30)
	size := m.Track.size
	var edits []byte
	if m.delay > 0 {
		// B-frames have the first picture decoded before it is shown, at 0. The edit has no length,
		// which stands for all: with one, GStreamer drops a last picture.
		edits = box("edts", box("elst", u32(1<<24, 1), u64(0), u64(m.delay), u32(one)))
	}
	samples := box("stbl", box("stsd", u32(0, 1), m.sampleEntry()),
		box("stts", zeros[:8]), box("stsc", zeros[:8]), box("stsz", zeros[:12]), box("stco", zeros[:8]))
	track := box("trak",
		box("tkhd", u32(1<<24|3), start, start, u32(1, 0), duration, zeros[:16], identity, u32(uint32(size.X)<<16, uint32(size.Y)<<16)),
		edits,
		box("mdia",
			box("mdhd", u32(1<<24), start, start, u32(mp4Rate), u64(0), u32(undetermined<<16)),
			box("hdlr", zeros[:8], []byte("vide"), zeros[:13]),
			box("minf", box("vmhd", u32(1, 0, 0)), box("dinf", box("dref", u32(0, 1), box("url ", u32(1)))), samples)))
	movie := box("moov",
		box("mvhd", u32(1<<24), start, start, u32(mp4Rate), duration, u32(one, 1<<24, 0, 0), identity, zeros[:24], u32(2)),
		track,
		box("mvex", total, box("trex", u32(0, 1, 1, 0, 0, 0))))
	b = append(append(b, mp4Brands...), box("free", appendMark(nil, m.Mark))...)
	return append(b, movie...)
}

func (m *mp4) sampleEntry() []byte {
	const dpi = 72 << 16
	t := &m.Track
	var name string
	var config []byte
	switch t.codec {
	case frame.H264:
		name, config = "avc1", box("avcC", t.config)
	case frame.H265:
		name, config = "hvc1", box("hvcC", t.config)
	default:
		// The descriptors of ISO/IEC 14496-1: a stream, whose decoder is for visual JPEG.
		name, config = "mp4v", box("esds", u32(0), []byte{3, 21, 0, 1, 0, 4, 13, 0x6c, 0x11}, zeros[:11], []byte{6, 1, 2})
	}
	tags := []byte{0, t.color.primaries, 0, t.color.transfer, 0, t.color.matrix, 0}
	if t.color.full {
		tags[6] = 0x80
	}
	return box(name, u32(0, 1), zeros[:16], u32(uint32(t.size.X)<<16|uint32(t.size.Y), dpi, dpi, 0),
		[]byte{0, 1}, zeros[:32], []byte{0, 24, 0xff, 0xff}, config, box("colr", []byte("nclx"), tags))
}
