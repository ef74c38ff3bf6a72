package container

import (
	"bytes"
	"math"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

const matroskaRate = 1000 // ticks a second

// The elements of RFC 9559.
const (
	idVoid, idSegment                                     = "\xec", "\x18\x53\x80\x67"
	idSeekHead, idSeek, idSeekID, idSeekPosition          = "\x11\x4d\x9b\x74", "\x4d\xbb", "\x53\xab", "\x53\xac"
	idInfo, idTimestampScale, idDuration, idDate          = "\x15\x49\xa9\x66", "\x2a\xd7\xb1", "\x44\x89", "\x44\x61"
	idMuxingApp, idWritingApp                             = "\x4d\x80", "\x57\x41"
	idTracks, idTrack, idTrackNumber, idTrackUID          = "\x16\x54\xae\x6b", "\xae", "\xd7", "\x73\xc5"
	idTrackType, idLacing, idLanguage, idDefaultDuration  = "\x83", "\x9c", "\x22\xb5\x9c", "\x23\xe3\x83"
	idCodec, idCodecPrivate, idVideo, idWidth, idHeight   = "\x86", "\x63\xa2", "\xe0", "\xb0", "\xba"
	idColor, idMatrix, idRange, idTransfer, idPrimaries   = "\x55\xb0", "\x55\xb1", "\x55\xb9", "\x55\xba", "\x55\xbb"
	idCluster, idTimestamp, idSimpleBlock                 = "\x1f\x43\xb6\x75", "\xe7", "\xa3"
	idCues, idCuePoint, idCueTime                         = "\x1c\x53\xbb\x6b", "\xbb", "\xb3"
	idCueTrackPositions, idCueTrack, idCueClusterPosition = "\xb7", "\xf7", "\xf1"
)

const (
	// ebmlHeader names the type matroska, in version 4, for readers of version 2.
	ebmlHeader = "\x1a\x45\xdf\xa3\x93\x42\x82\x88matroska\x42\x87\x81\x04\x42\x85\x81\x02"
	// sizeBytes is the width of every size, so that one can be filled in later.
	sizeBytes = 8
	// segmentStart is what positions count from.
	segmentStart  = int64(len(ebmlHeader) + len(idSegment) + sizeBytes)
	unknownSize   = 1<<56 - 1
	matroskaEpoch = 978307200 // seconds from 1970 to 2001
)

var matroskaCodecs = [...]string{frame.H264: "V_MPEG4/ISO/AVC", frame.H265: "V_MPEGH/ISO/HEVC", frame.MJPEG: "V_MJPEG"}

// matroska makes Matroska, with one cluster for each fragment.
type matroska struct {
	Header
	origin time.Duration // when the first picture is shown
}

// openElement starts an element, and closeElement gives it its size.
func openElement(b []byte, id string) (_ []byte, start int) {
	b = append(append(b, id...), zeros[:sizeBytes]...)
	return b, len(b)
}

func closeElement(b []byte, start int) []byte {
	be.PutUint64(b[start-sizeBytes:], 1<<56|uint64(len(b)-start))
	return b
}

func element(id string, parts ...[]byte) []byte {
	b, start := openElement(nil, id)
	return closeElement(append(b, bytes.Join(parts, nil)...), start)
}

func appendNumber(b []byte, id string, n int64) []byte {
	return be.AppendUint64(append(append(b, id...), 0x88), uint64(n))
}

func number[N byte | int | int64](id string, n N) []byte { return appendNumber(nil, id, int64(n)) }

// known returns an element, or padding of its length until it is known.
func known(is bool, e []byte) []byte {
	if is {
		return e
	}
	return element(idVoid, make([]byte, len(e)-len(idVoid)-sizeBytes))
}

func (m *matroska) header(b []byte, end *extent) []byte {
	finished, size := end != nil, int64(unknownSize)
	if finished {
		size = end.size - segmentStart
	} else {
		end = &extent{}
	}
	duration := math.Float64bits(end.duration.Seconds() * matroskaRate)
	b = be.AppendUint64(append(b, ebmlHeader+idSegment...), 1<<56|uint64(size))
	b = append(b, element(idVoid, appendMark(nil, m.Mark))...)
	b = append(b, known(end.index < end.size,
		element(idSeekHead, element(idSeek, element(idSeekID, []byte(idCues)), number(idSeekPosition, end.index-segmentStart))))...)
	b = append(b, element(idInfo,
		number(idTimestampScale, int64(time.Second/matroskaRate)),
		element(idMuxingApp, []byte("eglpipe")), element(idWritingApp, []byte("eglpipe")),
		number(idDate, int64(m.Start.Sub(time.Unix(matroskaEpoch, 0)))),
		known(finished, number(idDuration, int64(duration))))...)
	return append(b, element(idTracks, m.track())...)
}

func (m *matroska) track() []byte {
	t := &m.Track
	var period, config []byte
	if m.Period > 0 {
		period = number(idDefaultDuration, int64(m.Period))
	}
	if t.config != nil {
		config = element(idCodecPrivate, t.config)
	}
	span := 1
	if t.color.full {
		span = 2
	}
	return element(idTrack,
		number(idTrackNumber, 1), number(idTrackUID, 1), number(idTrackType, 1), number(idLacing, 0),
		element(idLanguage, []byte("und")), element(idCodec, []byte(matroskaCodecs[t.codec])), config, period,
		element(idVideo, number(idWidth, t.size.X), number(idHeight, t.size.Y), element(idColor,
			number(idMatrix, t.color.matrix), number(idRange, span),
			number(idTransfer, t.color.transfer), number(idPrimaries, t.color.primaries))))
}

func (m *matroska) fragment(b []byte, _ int64, packets []frame.Packet, _ time.Duration) ([]byte, int) {
	const track, keyframe = 0x81, 0x80
	start := len(b)
	var cluster, block int
	var base int64
	for i, p := range packets {
		at := max(ticks(p.PTS-m.origin, matroskaRate), 0)
		if i == 0 || at-base != int64(int16(at-base)) { // a block's time has 16 bits
			if i > 0 {
				b = closeElement(b, cluster)
			}
			b, cluster = openElement(b, idCluster)
			b, base = appendNumber(b, idTimestamp, at), at
		}
		var flags byte
		if p.Key {
			flags = keyframe
		}
		b, block = openElement(b, idSimpleBlock)
		b = append(be.AppendUint16(append(b, track), uint16(at-base)), flags)
		b = closeElement(appendSample(b, m.Track.codec, p.Data), block)
	}
	return closeElement(b, cluster), start
}

func (*matroska) amend([]byte, time.Duration) ([]byte, int64) { return nil, 0 }

func (*matroska) index(b []byte, points []seekPoint) []byte {
	b, cues := openElement(b, idCues)
	for _, p := range points {
		var point, positions int
		b, point = openElement(b, idCuePoint)
		b, positions = openElement(appendNumber(b, idCueTime, ticks(p.time, matroskaRate)), idCueTrackPositions)
		b = appendNumber(appendNumber(b, idCueTrack, 1), idCueClusterPosition, p.offset-segmentStart)
		b = closeElement(closeElement(b, positions), point)
	}
	return closeElement(b, cues)
}
