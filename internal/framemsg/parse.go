package framemsg

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cdr"
)

const (
	maxNames     = 4096 // that a parser keeps
	maxNameBytes = 256
	maxOutputs   = 1024
	maxAxes      = 32
	century      = 100 * 365 * 24 * time.Hour // keeps sums of times from overflowing

	// The least that an item takes, which bounds the memory that a message can ask for.
	leastTag, leastDetection, leastOutput = 128, 64, 16
)

// Parser reads what [Append] writes. It keeps the names and shapes that have come, so that none
// is made twice. It belongs to one goroutine, and its zero value is ready.
type Parser struct {
	in     cdr.Reader
	err    error
	names  map[string]string
	shapes [][]int
}

// Parse sets a frame's Origin, Vehicle and Results. After an error they mean nothing.
func (p *Parser) Parse(message []byte, f *frame.Frame) error {
	p.in, p.err = cdr.NewReader(message), nil
	in, o, v := &p.in, &f.Origin, &f.Vehicle
	o.Captured, o.Source, o.Seq, o.Time, o.Live = in.Time(), p.name(), in.Uint64(), time.Duration(in.Uint64()), in.Bool()
	v.HasAttitude = in.Bool()
	p.numbers(v.Attitude[:])
	v.HasHeight, v.Height = in.Bool(), in.Float64()
	p.results(&f.Results)
	if o.Time.Abs() > century {
		p.err = errors.New("its time is more than a century off")
	}
	if err := cmp.Or(in.Err(), p.err); err != nil {
		return fmt.Errorf("a frame's stamps or results are damaged: %w", err)
	}
	return nil
}

func (p *Parser) results(r *frame.Results) {
	in := &p.in
	r.Reset()
	if t := &r.Target; p.count(1, 1) == 1 {
		t.Valid, t.ID = true, p.whole()
		p.numbers(t.Direction[:])
		t.Size, t.Pose = in.Float64(), p.pose()
	}
	if o := &r.Obstacles; p.count(1, 1) == 1 {
		o.Valid, o.Min, o.Max = true, in.Float64(), in.Float64()
		for i := range o.Distances {
			o.Distances[i] = in.Float32()
		}
	}
	if f := &r.Flow; p.count(1, 1) == 1 {
		f.Valid, f.Interval = true, time.Duration(in.Uint64())
		p.numbers(f.Shift[:])
		p.numbers(f.Angle[:])
		f.Calibrated, f.Quality = in.Bool(), in.Float64()
	}
	for range in.Count(leastTag) {
		t := frame.Tag{Stage: p.name(), Family: p.name(), ID: p.whole()}
		for i := range t.Corners {
			p.numbers(t.Corners[i][:])
		}
		t.Pose = p.pose()
		r.Tags = append(r.Tags, t)
	}
	for range in.Count(leastDetection) {
		d := frame.Detection{Stage: p.name(), Label: p.name(), Class: p.whole(), Score: in.Float64()}
		p.numbers(d.Box[:])
		d.Track = p.whole()
		r.Detections = append(r.Detections, d)
	}
	for i := range p.count(leastOutput, maxOutputs) {
		r.AddOutput(frame.Output{Stage: p.name(), Name: p.name(), Shape: p.shape(i)})
		for range in.Count(4) {
			r.Outputs[i].Data = append(r.Outputs[i].Data, in.Float32())
		}
	}
}

func (p *Parser) count(itemBytes, most int) int {
	n := p.in.Count(itemBytes)
	if n > most {
		p.err = fmt.Errorf("a list has %d items, and the limit is %d", n, most)
		return 0
	}
	return n
}

func (p *Parser) whole() int { return int(p.in.Uint64()) }

func (p *Parser) numbers(into []float64) {
	for i := range into {
		into[i] = p.in.Float64()
	}
}

func (p *Parser) pose() (pose frame.Pose) {
	pose.Valid = p.in.Bool()
	p.numbers(pose.Position[:])
	p.numbers(pose.Rotation[:])
	return pose
}

func (p *Parser) name() string {
	text := p.in.Text()
	name, known := p.names[string(text)]
	if known {
		return name
	}
	if p.names == nil {
		p.names = map[string]string{}
	}
	if name = string(text); len(p.names) < maxNames && len(name) <= maxNameBytes {
		p.names[name] = name
	}
	return name
}

// shape gives that of tensor i. Earlier frames may still have the last one.
func (p *Parser) shape(i int) []int {
	var axes [maxAxes]int
	shape := axes[:p.count(8, maxAxes)]
	for axis := range shape {
		shape[axis] = p.whole()
	}
	if i == len(p.shapes) {
		p.shapes = append(p.shapes, nil)
	}
	if !slices.Equal(shape, p.shapes[i]) {
		p.shapes[i] = append([]int(nil), shape...)
	}
	return p.shapes[i]
}
