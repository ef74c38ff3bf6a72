package pipeline

import (
	"errors"
	"fmt"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// opening is what a source turned out to give.
type opening struct {
	format frame.Format
	memory frame.Memory
	arrays bool // its planes are CUDA arrays
	shared bool // other processes can map them
	info   SourceInfo
}

// plan is a pure function of a valid graph, its sources' formats and the machine. It
// leaves out the sources that it is not told about, and what they feed.
func plan(g *Graph, sources map[*Node]opening, m *Machine, asleep ...*Node) (*layout, Problems) {
	l := &layout{graph: g, machine: m, asleep: asleep}
	written := map[string]*step{}
	for _, n := range g.inOrder() {
		if first, ok := sources[n]; ok {
			written[n.name] = l.addSource(n, first)
		} else if len(n.from) > 0 {
			written[n.name] = l.addOperator(n, written)
		}
	}
	if len(l.problems) > 0 {
		return nil, l.problems
	}
	l.placeThinning()
	l.fuse()
	l.placeWhen()
	l.placeQueues()
	for _, s := range l.steps {
		l.placePixels(s)
	}
	l.tuneLaunches()
	l.checkPoolBytes()
	if g.Strict && asleep == nil {
		for _, f := range l.fallbacks {
			l.problems = append(l.problems, &Error{f.Position, f.Stage, fmt.Errorf("strict forbids this fallback: %w", f.Err)})
		}
	}
	return l, l.problems
}

// addSource and addOperator return nil for a stage that cannot be planned.
func (l *layout) addSource(n *Node, first opening) *step {
	s := &step{node: n, source: &first.info, fps: first.info.FPS, notes: slices.Clone(first.info.Notes)}
	var view frame.View
	err := checkFormat(first.format)
	if err == nil && first.info.View != nil {
		var notes []string
		view, notes, err = first.info.View(first.format)
		s.notes = append(s.notes, notes...)
	}
	if err != nil {
		l.problems = append(l.problems, n.blame(err))
		return nil
	}
	if len(view.Steps) == 0 {
		view.SourceSize = first.format.Size
	}
	if first.info.Clock != "" {
		s.notes = append(s.notes, "capture time: "+first.info.Clock)
	}
	s.feed = Feed{Format: first.format, View: &view, Source: n.name, Live: first.info.Live, FPS: first.info.FPS, Codec: first.info.Codec, StandIn: first.info.StandIn}
	s.places = []*place{{memory: first.memory, borrowed: true, foreign: true, arrays: first.arrays, shared: first.shared}}
	l.add(s, first.info.Fallbacks)
	return s
}

func (l *layout) addOperator(n *Node, written map[string]*step) *step {
	var in []*link
	for i, e := range n.from {
		if written[e.Stage] != nil {
			in = append(in, &link{route: &route{reader: n, index: i}, from: written[e.Stage], ask: e})
		}
	}
	if len(in) == 0 || len(in) < len(n.from) && (!n.stage.Spec().Partial || len(l.problems) > 0) {
		return nil
	}
	s := &step{node: n, in: in}
	err := l.settle(s, n.stage.(Operator))
	if slices.Contains(l.asleep, n) {
		s.lull()
	}
	for i := 0; i < len(in) && err == nil; i++ {
		l.routes = append(l.routes, in[i].route)
		if in[i].needs.Convert != nil {
			err = l.insertConversion(in[i])
		}
		in[i].connect()
	}
	if err != nil {
		l.problems = append(l.problems, n.blame(err))
		return nil
	}
	l.add(s, s.contract.Fallbacks)
	return s
}

// insertConversion splits a link. The queue's settings stay in front of the conversion, so
// that no dropped frame is converted; memory and hand-over describe what the reader gets.
func (l *layout) insertConversion(last *link) error {
	if l.machine.noDevice && last.needs.Convert.Spec().Device != nil {
		return errors.New("its input must be converted, so its Spec needs Device: cuda.Open")
	}
	first := &link{route: last.route, from: last.from, ask: last.ask}
	first.ask.Memory, first.ask.Via = frame.AutoMemory, frame.AutoVia
	s := &step{node: last.to.node, inserted: true, in: []*link{first}}
	if err := l.settle(s, last.needs.Convert); err != nil {
		return err
	}
	first.needs.Queue = last.needs.Queue
	first.connect()
	l.steps = append(l.steps, s)
	last.from, last.ask.When = s, ""
	if reader := last.to; reader.contract.Passes && last == reader.in[0] {
		reader.settleFeed()
	}
	last.note("converted from %s to %s for %s", first.from.feed.Format.Pixel, s.feed.Format.Pixel, s.node.name)
	return nil
}

func checkFormat(f frame.Format) error {
	if f.Pixel == 0 {
		return errors.New("its output has no pixel format")
	}
	if min(f.Size.X, f.Size.Y) < 1 || max(f.Size.X, f.Size.Y) > frame.MaxSide {
		return fmt.Errorf("its frames are %dx%d, but each side must be from 1 to %d", f.Size.X, f.Size.Y, frame.MaxSide)
	}
	return nil
}

func (l *layout) add(s *step, fallbacks []string) {
	l.steps = append(l.steps, s)
	for _, text := range fallbacks {
		s.notes = append(s.notes, text)
		l.fallbacks = append(l.fallbacks, s.node.blame(errors.New(text)))
	}
}

// fallBack records that a link does not get what one of its keys asks for.
func (l *layout) fallBack(k *link, key, format string, args ...any) {
	k.note(format, args...)
	key = edgeKey(k.route.index) + "." + key
	l.fallbacks = append(l.fallbacks, k.route.reader.blame(KeyErrorf(key, format, args...)))
}
