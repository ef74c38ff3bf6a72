// Package container writes one video track as fragmented MP4 or as Matroska, so that a file
// that is cut off anywhere plays up to its last whole fragment. A [Writer] belongs to one
// goroutine at a time.
package container

import (
	"errors"
	"io"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// Kind is a file format.
type Kind uint8

// The file formats.
const (
	MP4 Kind = iota
	Matroska
)

// Header is what stands at the start of a file.
type Header struct {
	Kind   Kind
	Track  Track
	Period time.Duration // of the nominal frame rate; 0 if there is none
	Start  time.Time     // when the first picture was taken
	Mark   string        // for [ReadMark]
}

// File is where a [Writer] writes.
type File interface {
	io.WriterAt
	Truncate(size int64) error
	Sync() error
}

// seekStep is the least time between two entries of a file's index.
const seekStep = 500 * time.Millisecond

// seekPoint is a fragment that starts with a keyframe.
type seekPoint struct {
	time   time.Duration // from the first picture
	offset int64
}

// extent is what only a finished file's header knows.
type extent struct {
	duration    time.Duration
	index, size int64 // where the index starts, which is size if there is none
}

// format makes the bytes of one kind of file. Each method appends to b.
type format interface {
	// header has the same length whether end is nil or not.
	header(b []byte, end *extent) []byte
	// fragment also returns where in b a player can start. All of b will lie at offset, and the
	// packet after these is decoded at next.
	fragment(b []byte, offset int64, packets []frame.Packet, next time.Duration) (_ []byte, start int)
	// amend corrects the previous fragment, now that the time of the packet after it is known.
	amend(b []byte, next time.Duration) (patch []byte, offset int64)
	index(b []byte, points []seekPoint) []byte
}

// Writer appends fragments to a file.
type Writer struct {
	file   File
	header Header
	format format
	buffer []byte
	size   int64
	points []seekPoint
	first  time.Duration // when the first picture is shown
	last   time.Duration // and the last
	end    extent
}

// NewWriter returns a writer for an empty file. It writes nothing yet.
func NewWriter(file File, h Header) *Writer { return &Writer{file: file, header: h} }

// Size is the length of the file.
func (w *Writer) Size() int64 { return w.size }

// Write appends one fragment, in one call of the file. The first must start with a keyframe, and
// no picture may be shown before that. Next is the decoding time of the packet that will follow,
// or a guess. After an error the file is as it was, and can only be ended.
func (w *Writer) Write(packets []frame.Packet, next time.Duration) error {
	first := packets[0]
	b := w.buffer[:0]
	if w.size == 0 {
		w.first, w.last, w.format = first.PTS, first.PTS, newFormat(w.header, first)
		b = w.format.header(b, nil)
	} else if patch, offset := w.format.amend(b, first.DTS); len(patch) > 0 {
		if _, err := w.file.WriteAt(patch, offset); err != nil {
			return err
		}
	}
	b, start := w.format.fragment(b, w.size, packets, next)
	point := seekPoint{first.PTS - w.first, w.size + int64(start)}
	w.buffer = b
	if err := w.append(b); err != nil {
		return err
	}
	if first.Key && (len(w.points) == 0 || point.time >= w.points[len(w.points)-1].time+seekStep) {
		w.points = append(w.points, point)
	}
	for _, p := range packets {
		w.last = max(w.last, p.PTS)
	}
	return nil
}

func newFormat(h Header, first frame.Packet) format {
	if h.Kind == Matroska {
		return &matroska{Header: h, origin: first.PTS}
	}
	return newMP4(h, first)
}

func (w *Writer) append(b []byte) error {
	if _, err := w.file.WriteAt(b, w.size); err != nil {
		return errors.Join(err, w.file.Truncate(w.size))
	}
	w.size += int64(len(b))
	return nil
}

// End appends the index, after the last fragment, whose last picture lasts as given. If there is
// no room for it, [Writer.Seal] still gives the file its duration.
func (w *Writer) End(lasts time.Duration) error {
	w.end = extent{duration: w.last - w.first + lasts, index: w.size}
	err := w.append(w.format.index(w.buffer[:0], w.points))
	w.end.size = w.size
	return err
}

// Seal completes the header of a file that has ended, and waits for the disk.
func (w *Writer) Seal() error {
	// The header must not reach the disk before what it promises.
	if err := w.file.Sync(); err != nil {
		return err
	}
	if _, err := w.file.WriteAt(w.format.header(w.buffer[:0], &w.end), 0); err != nil {
		return err
	}
	return w.file.Sync()
}

// ticks rounds a time to a clock that has rate ticks a second.
func ticks(d time.Duration, rate int64) int64 {
	if d < 0 {
		return -ticks(-d, rate)
	}
	const second = int64(time.Second)
	return int64(d)/second*rate + (int64(d)%second*rate+second/2)/second
}
