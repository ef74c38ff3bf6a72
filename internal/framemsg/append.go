package framemsg

import (
	"encoding/binary"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cdr"
)

// Append encodes a frame's first stamps, its vehicle and its results. Live is that of its feed.
//
// With a limit other than 0, it leaves out the last tags, detections and tensors that would make
// the message longer, and reports whether it is whole. What a vehicle steers by always stays.
func Append(b []byte, f *frame.Frame, live bool, limit int) (_ []byte, whole bool) {
	w := writer{Writer: cdr.NewWriter(b)}
	if limit > 0 {
		w.end = len(b) + limit
	}
	first, v, r := f.Provenance(), &f.Vehicle, &f.Results
	w.Time(first.Captured)
	w.Text(first.Source)
	w.Uint64(first.Seq)
	w.Uint64(uint64(first.Time))
	w.Bool(first.Live || live && f.Origin.Source == "")
	w.Bool(v.HasAttitude)
	w.numbers(v.Attitude[:]...)
	w.Bool(v.HasHeight)
	w.Float64(v.Height)
	w.target(&r.Target)
	w.obstacles(&r.Obstacles)
	w.flow(&r.Flow)
	w.list(len(r.Tags), func(i int) { w.tag(&r.Tags[i]) })
	w.list(len(r.Detections), func(i int) { w.detection(&r.Detections[i]) })
	w.list(len(r.Outputs), func(i int) { w.output(&r.Outputs[i]) })
	return w.B, !w.cut
}

type writer struct {
	cdr.Writer
	end int // the most bytes in B; 0 for any number
	cut bool
}

func (w *writer) list(count int, item func(i int)) {
	const laterCounts = 12 // of the lists that follow, with their padding
	w.Uint32(0)
	countAt := len(w.B) - 4
	for i := range count {
		before := len(w.B)
		if item(i); w.end > 0 && len(w.B)+laterCounts > w.end {
			w.B, w.cut = w.B[:before], true
			return
		}
		binary.LittleEndian.PutUint32(w.B[countAt:], uint32(i+1))
	}
}

// has starts a list of one item at most.
func (w *writer) has(one bool) bool {
	if one {
		w.Uint32(1)
	} else {
		w.Uint32(0)
	}
	return one
}

func (w *writer) whole(n int) { w.Uint64(uint64(n)) }

func (w *writer) numbers(list ...float64) {
	for _, x := range list {
		w.Float64(x)
	}
}

func (w *writer) pose(p *frame.Pose) {
	w.Bool(p.Valid)
	w.numbers(p.Position[:]...)
	w.numbers(p.Rotation[:]...)
}

func (w *writer) target(t *frame.Target) {
	if w.has(t.Valid) {
		w.whole(t.ID)
		w.numbers(t.Direction[:]...)
		w.Float64(t.Size)
		w.pose(&t.Pose)
	}
}

func (w *writer) obstacles(o *frame.Obstacles) {
	if w.has(o.Valid) {
		w.numbers(o.Min, o.Max)
		for _, d := range o.Distances {
			w.Float32(d)
		}
	}
}

func (w *writer) flow(f *frame.Flow) {
	if w.has(f.Valid) {
		w.Uint64(uint64(f.Interval))
		w.numbers(f.Shift[0], f.Shift[1], f.Angle[0], f.Angle[1])
		w.Bool(f.Calibrated)
		w.Float64(f.Quality)
	}
}

func (w *writer) tag(t *frame.Tag) {
	w.Text(t.Stage)
	w.Text(t.Family)
	w.whole(t.ID)
	for _, corner := range t.Corners {
		w.numbers(corner[:]...)
	}
	w.pose(&t.Pose)
}

func (w *writer) detection(d *frame.Detection) {
	w.Text(d.Stage)
	w.Text(d.Label)
	w.whole(d.Class)
	w.Float64(d.Score)
	w.numbers(d.Box[:]...)
	w.whole(d.Track)
}

func (w *writer) output(o *frame.Output) {
	w.Text(o.Stage)
	w.Text(o.Name)
	w.Uint32(uint32(len(o.Shape)))
	for _, n := range o.Shape {
		w.whole(n)
	}
	w.Uint32(uint32(len(o.Data)))
	for _, x := range o.Data {
		w.Float32(x)
	}
}
