// Package wire has the messages between a publisher and a subscriber, as docs/processes.md
// describes them. It keeps no state, and trusts nothing that it parses.
package wire

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/framemsg"
)

// Version changes whenever a peer of the last one would misread a message.
const Version = 1

// The limits of the protocol.
const (
	MaxBytes   = 32 << 10 // of one message
	MaxResults = MaxBytes - headerBytes - lendBytes
	MaxLoans   = 8       // frames that one subscriber may have
	MaxSlots   = 256     // buffers that it keeps mapped
	MaxBuffer  = 8 << 30 // bytes in one of them
)

const (
	magic       = "EGLP"
	headerBytes = 6 // the magic, the version and the kind
	lendBytes   = 2 + 8*(3+2*frame.MaxPlanes)
)

// Kind says what a message is.
type Kind uint8

// The kinds of message. A subscriber sends the first five.
const (
	Hello    Kind = iota + 1 // Window, GPU, Peek
	Ready                    // its consumer has connected to the EGLStream of Epoch
	Taken                    // it has acquired Loan from the EGLStream
	Return                   // it is done with Loan
	Leave                    // it takes no more, but has loans left
	Refusal                  // Text
	Describe                 // Epoch and Stream; for GPU frames, with an EGLStream's descriptor
	Lend                     // Loan and Frame; with a memory file's descriptor if its Slot is new
	Withdraw                 // the frames of the last description are over, and its EGLStream is about to close
	End                      // the stream is over
	Call                     // asks for Ready again, as a sign of life
	Show                     // a buffer is in the EGLStream, only to be acquired and released; then Ready
)

// Message has the fields of every kind.
type Message struct {
	Kind      Kind
	Window    uint8 // how many loans the subscriber wants at most
	GPU, Peek bool
	Loan      uint8
	Epoch     uint32 // counts the publisher's descriptions
	Text      string
	Stream    *framemsg.Stream
	Frame     Frame
	Results   []byte // of a Lend, as package framemsg encodes them; Parse leaves them in its argument
}

// Frame is all that differs between the frames of one description.
type Frame struct {
	Slot     uint8
	Number   uint64 // counts the publisher's frames, so that a gap is a drop
	Time     time.Duration
	Captured int64 // nanoseconds on CLOCK_MONOTONIC
	Offsets  [frame.MaxPlanes]uint64
	Pitches  [frame.MaxPlanes]uint64
}

var order = binary.LittleEndian

// bodyBytes has the size of each kind that has a fixed one.
var bodyBytes = map[Kind]int{Hello: 2, Ready: 4, Taken: 1, Return: 1, Leave: 0, Withdraw: 0, End: 0, Call: 0, Show: 0}

const (
	gpuFlag = 1 << iota
	peekFlag
)

// Append encodes the message.
func (m *Message) Append(b []byte) ([]byte, error) {
	b = append(append(b, magic...), Version, byte(m.Kind))
	switch m.Kind {
	case Hello:
		var flags byte
		if m.GPU {
			flags |= gpuFlag
		}
		if m.Peek {
			flags |= peekFlag
		}
		return append(b, m.Window, flags), nil
	case Ready:
		return order.AppendUint32(b, m.Epoch), nil
	case Taken, Return:
		return append(b, m.Loan), nil
	case Refusal:
		return append(b, m.Text...), nil
	case Describe:
		text, err := json.Marshal(m.Stream)
		if b = append(order.AppendUint32(b, m.Epoch), text...); err == nil && len(b) > MaxBytes {
			err = fmt.Errorf("the description of the frames takes %d bytes, and the limit is %d", len(b), MaxBytes)
		}
		return b, err
	case Lend:
		f := &m.Frame
		b = append(b, m.Loan, f.Slot)
		for _, n := range [...]uint64{f.Number, uint64(f.Time), uint64(f.Captured)} {
			b = order.AppendUint64(b, n)
		}
		for i := range frame.MaxPlanes {
			b = order.AppendUint64(order.AppendUint64(b, f.Offsets[i]), f.Pitches[i])
		}
		return append(b, m.Results...), nil
	}
	return b, nil
}

// Parse decodes one message, and checks all that can be checked without the earlier ones.
func Parse(b []byte) (m Message, err error) {
	switch {
	case len(b) < headerBytes || len(b) > MaxBytes || string(b[:len(magic)]) != magic:
		return m, errors.New("the other side is no eglpipe")
	case b[4] != Version:
		return m, fmt.Errorf("the other side speaks version %d of the protocol, and this one %d; run the same release on both", b[4], Version)
	}
	m.Kind, b = Kind(b[5]), b[headerBytes:]
	if size, fixed := bodyBytes[m.Kind]; fixed && len(b) != size || m.Kind == Describe && len(b) < 4 || m.Kind == Lend && len(b) < lendBytes {
		return m, fmt.Errorf("a message of kind %d has %d bytes", m.Kind, len(b))
	}
	switch m.Kind {
	case Hello:
		if m.Window, m.GPU, m.Peek = b[0], b[1]&gpuFlag != 0, b[1]&peekFlag != 0; m.Window < 1 || m.Window > MaxLoans {
			err = fmt.Errorf("a subscriber may have 1 to %d frames, not %d", MaxLoans, m.Window)
		}
	case Ready:
		m.Epoch = order.Uint32(b)
	case Taken, Return:
		m.Loan = b[0]
	case Leave, Withdraw, End, Call, Show:
	case Refusal:
		m.Text = string(b)
	case Describe:
		m.Epoch = order.Uint32(b)
		m.Stream = new(framemsg.Stream)
		err = m.Stream.UnmarshalJSON(b[4:])
	case Lend:
		if m.Loan = b[0]; len(b) > lendBytes {
			m.Results = b[lendBytes:]
		}
		m.Frame, err = parseFrame(b[1:])
	default:
		err = fmt.Errorf("a message has the unknown kind %d", m.Kind)
	}
	if m.Loan >= MaxLoans {
		err = fmt.Errorf("a message names loan %d of %d", m.Loan, MaxLoans)
	}
	return m, err
}

func parseFrame(b []byte) (Frame, error) {
	word := func(i int) uint64 { return order.Uint64(b[1+8*i:]) }
	f := Frame{Slot: b[0], Number: word(0), Time: time.Duration(word(1)), Captured: int64(word(2))}
	for i := range frame.MaxPlanes {
		f.Offsets[i], f.Pitches[i] = word(3+2*i), word(4+2*i)
	}
	const century = 100 * 365 * 24 * time.Hour // keeps sums of times from overflowing
	if f.Time.Abs() > century || time.Duration(f.Captured).Abs() > century {
		return f, errors.New("a frame's time is more than a century off")
	}
	return f, nil
}

// Extent returns where plane i of a format lies in a buffer of size bytes. The last row has
// no padding.
func (f *Frame) Extent(format frame.Format, i, size int) (from, to int, err error) {
	rowBytes, rows := format.Plane(i)
	if offset, pitch := f.Offsets[i], f.Pitches[i]; offset <= MaxBuffer && pitch <= MaxBuffer && pitch >= uint64(rowBytes) {
		from, to = int(offset), int(offset)+(rows-1)*int(pitch)+rowBytes
		if to <= size && (format.Pixel != frame.Tensor || pitch == uint64(rowBytes)) {
			return from, to, nil
		}
	}
	return 0, 0, fmt.Errorf("plane %d of %s, at %d in rows of %d, does not fit its buffer of %d bytes", i, format.String(), f.Offsets[i], f.Pitches[i], size)
}
