package wire

import (
	"math"

	"github.com/eglpipe/eglpipe/frame"
)

// A record is a kind, two bytes of length and a body, so that a reader can pass over a kind that
// it does not know.
const (
	recordHead = 3
	maxName    = 255
)

type recordWriter struct {
	b     []byte
	start int  // of the record that is being written
	full  bool // one did not fit
}

func (w *recordWriter) begin(kind byte) *recordWriter {
	w.start, w.b = len(w.b), append(w.b, kind, 0, 0)
	return w
}

// end takes the record back if a Lend has no room for it.
func (w *recordWriter) end() {
	order.PutUint16(w.b[w.start+1:], uint16(len(w.b)-w.start-recordHead))
	if headerBytes+lendBytes+len(w.b) > MaxBytes {
		w.b, w.full = w.b[:w.start], true
	}
}

func (w *recordWriter) whole(n int64) *recordWriter {
	w.b = order.AppendUint64(w.b, uint64(n))
	return w
}

func (w *recordWriter) flag(set bool) *recordWriter {
	if set {
		return w.whole(1)
	}
	return w.whole(0)
}

func (w *recordWriter) numbers(list ...float64) *recordWriter {
	for _, v := range list {
		w.b = order.AppendUint64(w.b, math.Float64bits(v))
	}
	return w
}

func (w *recordWriter) pose(p *frame.Pose) *recordWriter {
	return w.flag(p.Valid).numbers(p.Position[:]...).numbers(p.Rotation[:]...)
}

// names ends a body.
func (w *recordWriter) names(stage, last string) *recordWriter {
	stage, last = stage[:min(len(stage), maxName)], last[:min(len(last), maxName)]
	w.b = append(append(append(w.b, byte(len(stage))), stage...), last...)
	return w
}

// recordReader gives zeros once a body has run out.
type recordReader struct {
	b     []byte
	short bool
}

func (in *recordReader) whole() (n int64) {
	if in.short = in.short || len(in.b) < 8; !in.short {
		n, in.b = int64(order.Uint64(in.b)), in.b[8:]
	}
	return n
}

func (in *recordReader) number() float64 { return math.Float64frombits(uint64(in.whole())) }

func (in *recordReader) numbers(into []float64) {
	for i := range into {
		into[i] = in.number()
	}
}

func (in *recordReader) pose() (p frame.Pose) {
	p.Valid = in.whole() != 0
	in.numbers(p.Position[:])
	in.numbers(p.Rotation[:])
	return p
}

func (in *recordReader) names(known Names) (stage, last string) {
	if in.short = in.short || len(in.b) == 0 || len(in.b) <= int(in.b[0]); in.short {
		return "", ""
	}
	split := 1 + int(in.b[0])
	return known.of(in.b[1:split]), known.of(in.b[split:])
}
