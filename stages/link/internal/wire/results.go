package wire

import (
	"errors"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// The kinds of record that follow a Lend.
const (
	detectionKind = iota + 1
	tagKind
	targetKind
	obstaclesKind
	flowKind
)

const maxNames = 4096

// AppendResults encodes as many results as fit into a Lend, and reports whether that is all. What
// a vehicle steers by comes first. Raw tensors are left out.
func AppendResults(b []byte, r *frame.Results) (_ []byte, all bool) {
	w := recordWriter{b: b}
	if t := &r.Target; t.Valid {
		w.begin(targetKind).whole(int64(t.ID)).numbers(t.Direction[:]...).numbers(t.Size).pose(&t.Pose).end()
	}
	if o := &r.Obstacles; o.Valid {
		w.begin(obstaclesKind).numbers(o.Min, o.Max)
		for _, d := range o.Distances {
			w.numbers(float64(d))
		}
		w.end()
	}
	if f := &r.Flow; f.Valid {
		w.begin(flowKind).whole(int64(f.Interval)).numbers(f.Shift[:]...).numbers(f.Angle[:]...).flag(f.Calibrated).numbers(f.Quality).end()
	}
	for i := 0; i < len(r.Tags) && !w.full; i++ {
		t := &r.Tags[i]
		w.begin(tagKind).whole(int64(t.ID))
		for _, corner := range t.Corners {
			w.numbers(corner[:]...)
		}
		w.pose(&t.Pose).names(t.Stage, t.Family).end()
	}
	for i := 0; i < len(r.Detections) && !w.full; i++ {
		d := &r.Detections[i]
		w.begin(detectionKind).whole(int64(d.Class)).whole(int64(d.Track)).numbers(d.Score).numbers(d.Box[:]...).names(d.Stage, d.Label).end()
	}
	return w.b, !w.full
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
		kind, body := b[0], recordReader{b: b[recordHead:][:order.Uint16(b[1:])]}
		b = b[recordHead+len(body.b):]
		if body.into(r, kind, names); body.short {
			return errResults
		}
	}
	return nil
}

func (in *recordReader) into(r *frame.Results, kind byte, names Names) {
	switch kind {
	case detectionKind:
		d := frame.Detection{Class: int(in.whole()), Track: int(in.whole()), Score: in.number()}
		in.numbers(d.Box[:])
		d.Stage, d.Label = in.names(names)
		r.Detections = append(r.Detections, d)
	case tagKind:
		t := frame.Tag{ID: int(in.whole())}
		for i := range t.Corners {
			in.numbers(t.Corners[i][:])
		}
		t.Pose = in.pose()
		t.Stage, t.Family = in.names(names)
		r.Tags = append(r.Tags, t)
	case targetKind:
		r.Target = frame.Target{Valid: true, ID: int(in.whole())}
		in.numbers(r.Target.Direction[:])
		r.Target.Size, r.Target.Pose = in.number(), in.pose()
	case obstaclesKind:
		r.Obstacles = frame.Obstacles{Valid: true, Min: in.number(), Max: in.number()}
		for i := range r.Obstacles.Distances {
			r.Obstacles.Distances[i] = float32(in.number())
		}
	case flowKind:
		r.Flow = frame.Flow{Valid: true, Interval: time.Duration(in.whole())}
		in.numbers(r.Flow.Shift[:])
		in.numbers(r.Flow.Angle[:])
		r.Flow.Calibrated, r.Flow.Quality = in.whole() != 0, in.number()
	}
}
