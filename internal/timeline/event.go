package timeline

import (
	"strconv"
	"time"
	"unicode/utf8"
)

// Kind is how an event is drawn.
type Kind uint8

// The kinds. Slices on one track must nest or follow each other; waits may overlap.
const (
	Slice Kind = iota
	Instant
	Wait    // on a track of the event's name; its ID must differ from those that overlap it
	Leaves  // an arrow with this ID starts from the slice that starts At on the track
	Arrives // and one ends there; any number may share a start
)

// Text is a JSON string, made by [Quote] so that no event pays for escaping.
type Text string

// Event is one thing on the timeline.
type Event struct {
	Kind    Kind
	Track   Track
	Name    Text
	At, For time.Duration
	ID      uint64 // below 2^53, which JSON holds exactly

	Source string // with Seq, the frame, unless it is empty
	Seq    uint64
	Bytes  int
	Failed bool
}

// inside is how far into its slice an arrow is fixed, so that no sorting of equal times can
// put it in front, even after a reader has rounded them.
const inside = 2 * time.Nanosecond

// Shortest is the least that a slice lasts, so that it holds its arrows.
const Shortest = 2 * inside

// append writes the event as lines that each start with the comma before them.
func (e *Event) append(b []byte) []byte {
	at := max(e.At, 0) // Perfetto drops what is earlier
	switch e.Kind {
	case Slice:
		b = appendTime(append(e.open(b, `X"`, at), `,"dur":`...), max(e.For, Shortest))
	case Instant:
		b = e.open(b, `i","s":"t"`, at)
	case Wait:
		b = append(e.appendArgs(e.appendID(e.open(b, `b","cat":"wait"`, at))), '}')
		return append(e.appendID(e.open(b, `e","cat":"wait"`, max(e.At+e.For, at+inside))), '}')
	case Leaves:
		return append(e.appendID(e.open(b, `s","cat":"frame"`, at+inside)), '}')
	case Arrives:
		return append(e.appendID(e.open(b, `f","bp":"e","cat":"frame"`, at+inside)), '}')
	}
	return append(e.appendArgs(b), '}')
}

func (e *Event) open(b []byte, phase string, at time.Duration) []byte {
	b = append(append(b, ",\n{\"ph\":\""...), phase...)
	b = e.Track.append(b)
	if e.Kind == Leaves || e.Kind == Arrives { // the name is part of an arrow's identity
		b = append(b, `,"name":"frame"`...)
	} else {
		b = append(append(b, `,"name":`...), e.Name...)
	}
	return appendTime(append(b, `,"ts":`...), at)
}

func (e *Event) appendID(b []byte) []byte {
	return strconv.AppendUint(append(b, `,"id":`...), e.ID, 10)
}

func (e *Event) appendArgs(b []byte) []byte {
	b = append(b, `,"args":{`...)
	if e.Source != "" {
		b = appendString(append(b, `"source":`...), e.Source)
		b = append(strconv.AppendUint(append(b, `,"seq":`...), e.Seq, 10), ',')
	}
	if e.Bytes > 0 {
		b = append(strconv.AppendInt(append(b, `"bytes":`...), int64(e.Bytes), 10), ',')
	}
	if e.Failed {
		b = append(b, `"failed":true,`...)
	}
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, '}')
}

// appendTime writes microseconds with three decimals.
func appendTime(b []byte, d time.Duration) []byte {
	b = strconv.AppendInt(b, int64(d/1000), 10)
	return append(b, '.', '0'+byte(d/100%10), '0'+byte(d/10%10), '0'+byte(d%10))
}

// Quote prepares a name.
func Quote(name string) Text { return Text(appendString(nil, name)) }

// appendString allocates nothing, unlike encoding/json.
func appendString(b []byte, s string) []byte {
	const hex = "0123456789abcdef"
	b = append(b, '"')
	for _, r := range s {
		if r < ' ' || r == '"' || r == '\\' {
			b = append(b, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		} else {
			b = utf8.AppendRune(b, r)
		}
	}
	return append(b, '"')
}
