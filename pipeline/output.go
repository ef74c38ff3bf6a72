package pipeline

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/eglpipe/eglpipe/frame"
)

// newOutput returns the frame that a step's worker fills, with all that the inputs carry.
func (t *task) newOutput(ctx context.Context) (out *frame.Frame, err error) {
	if t.contract.Passes {
		out = t.aliases.of(t.wires[0].used)
	} else if out, err = t.chain.pools[t.places[0]].Get(ctx); err != nil {
		return nil, err
	}
	out.Meta = t.metaOfInputs()
	out.View = t.feed.View
	out.Results.Reset()
	for _, f := range t.inputs {
		switch {
		case f == nil || f.Source != out.Source:
		case f.Seq == out.Seq:
			out.Results.Merge(&f.Results)
		default: // what a vehicle steers by would pass for fresh with this frame's time
			out.Results.Merge(&frame.Results{Detections: f.Results.Detections, Tags: f.Results.Tags, Outputs: f.Results.Outputs})
		}
	}
	return out, nil
}

// metaOfInputs is that of the first input that has a frame, or a new source's own.
func (t *task) metaOfInputs() frame.Meta {
	var newest *frame.Frame
	for _, f := range t.inputs {
		switch {
		case f == nil:
		case !t.contract.NewSource:
			return f.Meta
		case newest == nil || t.chain.inbox.stamp(f) > t.chain.inbox.stamp(newest):
			newest = f
		}
	}
	return t.counts.own.next(t.node.name, t.feed.Live, newest)
}

// numbering is the count and the clock of a stage that starts a new source.
type numbering struct {
	seq   uint64
	time  time.Duration
	start time.Time
}

func (n *numbering) next(name string, live bool, newest *frame.Frame) frame.Meta {
	m := frame.Meta{Source: name, Seq: n.seq, Captured: time.Now()}
	if n.seq == 0 {
		n.start = m.Captured
	}
	if m.Time = m.Captured.Sub(n.start); newest != nil {
		if m.Captured = newest.Captured; !live {
			m.Time = newest.Time
		}
	}
	if n.seq > 0 {
		m.Time = max(m.Time, n.time+time.Microsecond)
	}
	if newest != nil {
		if m.Vehicle = newest.Vehicle; newest.Origin.Source != "" {
			m.Origin = frame.Origin{Source: name, Seq: m.Seq, Time: m.Time, Captured: newest.Origin.Captured, Live: newest.Origin.Live}
		}
	}
	n.seq, n.time = n.seq+1, m.Time
	return m
}

// announce signs a finished frame's new results, and tells the edges whose when names the step.
func (t *task) announce(out *frame.Frame) {
	sign(&out.Results, t.node.name)
	t.counts.found.Store(!out.Results.Empty())
	for _, fused := range t.fusedCounts {
		fused.found.Store(!out.Results.Empty())
	}
	if t.trail != nil {
		t.trail.arrive(out)
		t.trail.wake()
	}
}

// sign puts a stage's name on the results that have none.
func sign(r *frame.Results, stage string) {
	for i := range r.Detections {
		r.Detections[i].Stage = cmp.Or(r.Detections[i].Stage, stage)
	}
	for i := range r.Tags {
		r.Tags[i].Stage = cmp.Or(r.Tags[i].Stage, stage)
	}
	for i := range r.Outputs {
		r.Outputs[i].Stage = cmp.Or(r.Outputs[i].Stage, stage)
	}
}

// aliases are the frames of a step that passes its input on. Each has that input's pixels,
// and results of its own.
type aliases struct {
	mu   sync.Mutex
	idle []*alias
}

type alias struct{ frame, original *frame.Frame }

func (s *aliases) of(original *frame.Frame) *frame.Frame {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) == 0 {
		a := &alias{}
		a.frame, s.idle = frame.Borrow(func(*frame.Frame) { s.put(a) }), append(s.idle, a)
	}
	a := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	a.original, a.frame.Format, a.frame.Buffer = original.Retain(), original.Format, original.Buffer
	a.frame.Packets = original.Packets
	return a.frame.Retain()
}

func (s *aliases) put(a *alias) {
	a.original.Release()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, a)
}
