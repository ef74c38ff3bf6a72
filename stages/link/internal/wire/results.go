package wire

import (
	"errors"
	"math"

	"github.com/eglpipe/eglpipe/frame"
)

// The records that follow a Lend. Each is a kind, two bytes of length and a body, so that a
// reader can pass over a kind that it does not know.
const (
	recordHead     = 3
	detectionKind  = 1
	detectionWords = 6 // the class, the score and the box
	maxName        = 255
	maxNames       = 4096
)

// AppendResults encodes as many results as fit into a Lend, and reports whether that is all.
func AppendResults(b []byte, r *frame.Results) (_ []byte, all bool) {
	for _, d := range r.Detections {
		stage, label := d.Stage[:min(len(d.Stage), maxName)], d.Label[:min(len(d.Label), maxName)]
		size := 8*detectionWords + 1 + len(stage) + len(label)
		if headerBytes+lendBytes+len(b)+recordHead+size > MaxBytes {
			return b, false
		}
		b = order.AppendUint64(order.AppendUint16(append(b, detectionKind), uint16(size)), uint64(d.Class))
		for _, v := range [...]float64{d.Score, d.Box[0], d.Box[1], d.Box[2], d.Box[3]} {
			b = order.AppendUint64(b, math.Float64bits(v))
		}
		b = append(append(append(b, byte(len(stage))), stage...), label...)
	}
	return b, true
}

// Names keeps one string for each stage and label that has come, so that none is made twice.
type Names map[string]string

func (n Names) of(text []byte) string {
	name, known := n[string(text)]
	if !known {
		if name = string(text); len(n) < maxNames {
			n[name] = name
		}
	}
	return name
}

var errResults = errors.New("a frame's results are damaged")

// ParseResults replaces r by the results of a Lend.
func ParseResults(b []byte, r *frame.Results, names Names) error {
	for r.Reset(); len(b) > 0; {
		if len(b) < recordHead || len(b) < recordHead+int(order.Uint16(b[1:])) {
			return errResults
		}
		kind, body := b[0], b[recordHead:][:order.Uint16(b[1:])]
		if b = b[recordHead+len(body):]; kind != detectionKind {
			continue
		}
		const texts = 8*detectionWords + 1
		if len(body) < texts || len(body) < texts+int(body[texts-1]) {
			return errResults
		}
		number := func(i int) float64 { return math.Float64frombits(order.Uint64(body[8*i:])) }
		label := texts + int(body[texts-1])
		r.Detections = append(r.Detections, frame.Detection{
			Stage: names.of(body[texts:label]), Label: names.of(body[label:]), Class: int(order.Uint64(body)),
			Score: number(1), Box: frame.Box{number(2), number(3), number(4), number(5)},
		})
	}
	return nil
}
