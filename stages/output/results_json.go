package output

import (
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/eglpipe/eglpipe/frame"
)

// jsonLine is a line as docs/results.md describes it. encoding/json would allocate for each
// frame, and refuse a whole line for one number that is not finite.
type jsonLine []byte

func (l *jsonLine) describe(from string, f *frame.Frame) {
	*l = (*l)[:0]
	first := f.Provenance()
	l.raw(`{"source":`).text(first.Source).raw(`,"from":`).text(from).raw(`,"seq":`)
	*l = strconv.AppendUint(*l, first.Seq, 10)
	l.raw(`,"time":`).seconds(first.Time).raw(`,"unix_time":`).seconds(time.Duration(first.Captured.UnixNano()))
	r := &f.Results
	l.raw(`,"tags":[`)
	for i := range r.Tags {
		l.item(i).tag(&r.Tags[i])
	}
	l.raw(`],"detections":[`)
	for i := range r.Detections {
		l.item(i).detection(&r.Detections[i])
	}
	l.raw(`],"target":`).target(&r.Target).raw(`,"obstacles":`).obstacles(&r.Obstacles).raw(`,"flow":`).flow(&r.Flow).raw("}\n")
}

func (l *jsonLine) tag(t *frame.Tag) {
	l.raw(`{"stage":`).text(t.Stage).raw(`,"id":`).whole(t.ID).raw(`,"family":`).text(t.Family).raw(`,"corners":[`)
	for i := range t.Corners {
		l.item(i).numbers(t.Corners[i][:], true)
	}
	l.raw("]").pose(&t.Pose).raw("}")
}

func (l *jsonLine) pose(p *frame.Pose) *jsonLine {
	return l.raw(`,"position":`).numbers(p.Position[:], p.Valid).raw(`,"rotation":`).numbers(p.Rotation[:], p.Valid)
}

func (l *jsonLine) detection(d *frame.Detection) {
	l.raw(`{"stage":`).text(d.Stage).raw(`,"label":`).text(d.Label).raw(`,"class":`).whole(d.Class)
	if l.raw(`,"score":`).number(d.Score).raw(`,"box":`).numbers(d.Box[:], true).raw(`,"track":`); d.Track == 0 {
		l.raw("null}")
	} else {
		l.whole(d.Track).raw("}")
	}
}

func (l *jsonLine) target(t *frame.Target) *jsonLine {
	if !t.Valid {
		return l.raw("null")
	}
	return l.raw(`{"id":`).whole(t.ID).raw(`,"direction":`).numbers(t.Direction[:], true).raw(`,"size":`).number(t.Size).pose(&t.Pose).raw("}")
}

func (l *jsonLine) obstacles(o *frame.Obstacles) *jsonLine {
	if !o.Valid {
		return l.raw("null")
	}
	l.raw(`{"min":`).number(o.Min).raw(`,"max":`).number(o.Max).raw(`,"distances":[`)
	for i, d := range o.Distances {
		if l.item(i); d > math.MaxFloat32 {
			l.raw(`"clear"`)
		} else {
			l.number(float64(d))
		}
	}
	return l.raw("]}")
}

func (l *jsonLine) flow(f *frame.Flow) *jsonLine {
	if !f.Valid {
		return l.raw("null")
	}
	l.raw(`{"interval":`).seconds(f.Interval).raw(`,"shift":`).numbers(f.Shift[:], true)
	return l.raw(`,"angle":`).numbers(f.Angle[:], f.Calibrated).raw(`,"quality":`).number(f.Quality).raw("}")
}

func (l *jsonLine) raw(s string) *jsonLine {
	*l = append(*l, s...)
	return l
}

// item starts item i of a list.
func (l *jsonLine) item(i int) *jsonLine { return l.raw(","[:min(i, 1)]) }

func (l *jsonLine) whole(n int) *jsonLine {
	*l = strconv.AppendInt(*l, int64(n), 10)
	return l
}

// number keeps seven digits, which is a thousandth of a pixel in an 8K frame.
func (l *jsonLine) number(v float64) *jsonLine {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return l.raw("null")
	}
	*l = strconv.AppendFloat(*l, v, 'g', 7, 64)
	return l
}

func (l *jsonLine) numbers(list []float64, known bool) *jsonLine {
	if !known {
		return l.raw("null")
	}
	l.raw("[")
	for i, v := range list {
		l.item(i).number(v)
	}
	return l.raw("]")
}

func (l *jsonLine) seconds(d time.Duration) *jsonLine {
	*l = strconv.AppendFloat(*l, float64(d.Round(time.Microsecond).Microseconds())/1e6, 'f', -1, 64)
	return l
}

// text replaces bytes that are not UTF-8, and escapes all that some readers take for a line's end.
func (l *jsonLine) text(s string) *jsonLine {
	const hex = "0123456789abcdef"
	l.raw(`"`)
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			*l = append(*l, '\\', byte(r))
		case r < ' ' || r == '\u0085' || r == '\u2028' || r == '\u2029':
			*l = append(*l, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		default:
			*l = utf8.AppendRune(*l, r)
		}
	}
	return l.raw(`"`)
}
