package pipeline

import (
	"fmt"
	"os"
	"reflect"
	"slices"

	"github.com/eglpipe/eglpipe/internal/settings"
)

// succession is a term that is ready to follow another.
type succession struct {
	old, next  *term
	sameDevice bool
	before     map[*Node]*Node // the old stage of the same name
	same       map[*Node]bool  // what that has open can stay so
	retuned    []*Node
	proven     map[string]proof // of the old stages, for a way back
}

// proof is what a stage has shown that it can do.
type proof struct {
	worked bool
	source *SourceInfo
}

// succession checks a graph, and applies what the open sources can take of it. It leaves r running.
func (r *term) succession(g *Graph) (*succession, error) {
	if err := g.Validate(); err != nil {
		return nil, err
	}
	s := &succession{old: r, next: r.newTerm(g), before: map[*Node]*Node{}, same: map[*Node]bool{}}
	var lender *term
	if s.sameDevice = g.Backend == r.graph.Backend && (deviceOpener(g.stages()) == nil) == (deviceOpener(r.graph.stages()) == nil); s.sameDevice {
		lender = r
	}
	err := s.next.prepare(lender)
	for _, n := range g.nodes {
		if old, missing := r.graph.find(n.name); err == nil && missing == nil {
			s.before[n] = old
			err = s.compare(n, old)
		}
	}
	if err == nil {
		err = s.tryPlan()
	}
	if err != nil {
		s.cancel()
		return nil, err
	}
	return s, nil
}

func (s *succession) compare(n, old *Node) (err error) {
	if !s.sameDevice || s.old.files[old] != s.next.files[n] || s.old.counts[old].health.is(Disabled) {
		return nil
	}
	tap := s.old.taps[old]
	if tap != nil && (tap.failed.Load() || s.old.graph.wishesOf(old, s.old.machine) != s.next.graph.wishesOf(n, s.next.machine)) {
		return nil
	}
	if s.same[n] = sameSettings(n.stage, old.stage); s.same[n] || tap == nil {
		return nil
	}
	if s.same[n], err = tap.line.retune(n.stage); s.same[n] || err != nil {
		s.retuned = append(s.retuned, n)
	}
	if err != nil {
		return n.blame(err)
	}
	return nil
}

func sameSettings(a, b Stage) bool {
	if x, ok := a.(Inlet); ok {
		y, ok := b.(Inlet)
		ok = ok && (x.Device == nil) == (y.Device == nil) // functions cannot be compared
		x.opened, y.opened, x.Device, y.Device = nil, nil, nil, nil
		return ok && reflect.DeepEqual(x, y)
	}
	return reflect.DeepEqual(a, b)
}

// fileStates changes when a file that the stage reads does, such as a shader or a calibration.
func (n *Node) fileStates() (states string) {
	for _, p := range settings.Paths(n.stage) {
		if info, err := os.Stat(p.Name); err == nil && !p.Writes && info.Mode().IsRegular() {
			states += fmt.Sprintln(info.Size(), info.ModTime().UnixNano())
		}
	}
	return states
}

// tryPlan plans for the sources that stay open.
func (s *succession) tryPlan() error {
	s.old.planning.Lock()
	known := map[*Node]opening{}
	for n, same := range s.same {
		if o, ok := s.old.openings[s.before[n]]; ok && same {
			known[n] = o
		}
	}
	s.old.planning.Unlock()
	if _, problems := plan(s.next.graph, known, s.next.machine); problems != nil {
		return problems
	}
	return nil
}

// cancel undoes all that has been done for the new term.
func (s *succession) cancel() {
	for _, n := range s.retuned {
		old := s.before[n]
		if _, err := s.old.taps[old].line.retune(old.stage); err != nil {
			old.logger(s.old.options.Log).Error(err.Error())
		}
	}
	if s.sameDevice {
		s.next.device = nil
	}
	s.next.close()
}

// complete passes on what stays open once the old term has ended, and closes the rest.
func (s *succession) complete() *term {
	old, next := s.old, s.next
	s.proven = map[string]proof{}
	for n, c := range old.counts {
		p := proof{worked: c.health.worked.Load()}
		if tap := old.taps[n]; tap != nil && tap.line.opened {
			p.source = new(tap.line.info)
		}
		s.proven[n.name] = p
	}
	shut := func(n *Node, call func() error) {
		if err := old.closeInTime(old.reading, n, call); err != nil {
			n.logger(old.options.Log).Error(err.Error())
		}
	}
	for n, was := range s.before {
		if s.same[n] {
			*next.kept[n], *old.kept[was] = *old.kept[was], nil
		}
		s.passCounts(n, was)
	}
	staying := map[*Node]bool{}
	for n, was := range s.before {
		staying[was] = s.same[n]
	}
	for _, n := range old.graph.nodes {
		if tap := old.taps[n]; tap != nil && !staying[n] {
			shut(n, tap.close)
		}
		shut(n, func() error { return old.closeKept(n) })
	}
	for n := range next.taps {
		if tap := old.taps[s.before[n]]; tap != nil {
			next.taps[n] = tap.passTo(n, s.same[n], next.options.Frames)
		}
	}
	if !s.sameDevice && old.device != nil && !old.stuck.Load() {
		if err := old.device.Close(); err != nil {
			old.options.Log.Error(err.Error())
		}
	}
	old.abort()
	next.reloaded = true
	next.current.Store(next)
	return next
}

// passCounts lets a stage count on, and each edge that it still has.
func (s *succession) passCounts(n, was *Node) {
	c := s.next.counts[n]
	c.tally = s.old.counts[was].tally
	for i, e := range n.from {
		if j := slices.IndexFunc(was.from, func(old Edge) bool { return old.Stage == e.Stage }); j >= 0 {
			c.inputs[i].edgeTally = s.old.counts[was].inputs[j].edgeTally
		}
	}
	if !s.same[n] {
		c.health.reset()
	} else if len(n.from) > 0 { // its source may be another now
		c.health.move(Ended, Waiting)
	}
}

// recall gives the way back to a term's graph the counts and the clocks that the graph on trial
// had no stage or edge for.
func (s *succession) recall(origin *term) {
	for n, was := range origin.counts {
		c := s.next.counts[n]
		for i := range c.inputs {
			c.inputs[i].edgeTally = was.inputs[i].edgeTally
		}
		if s.before[n] == nil {
			c.tally = was.tally
			c.health.reset()
		}
		if tap := origin.taps[n]; tap != nil && s.old.taps[s.before[n]] == nil {
			s.next.taps[n] = tap.passTo(n, false, origin.options.Frames)
		}
	}
}

// vouchFor tells a term that restores an earlier one's graph what its stages could do then, so that
// a camera or a disk that has gone meanwhile is a fault to outlive, and no mistake in the file.
// A source that was lost for good stays so.
func (r *term) vouchFor(s *succession) {
	for n, c := range r.counts {
		p := s.proven[n.name]
		if c.health.worked.Store(p.worked); p.source != nil {
			r.taps[n].line.opened, r.taps[n].line.info = true, *p.source
		}
		if was := s.old.taps[n]; was != nil && was.failed.Load() && !r.taps[n].opened.Load() {
			r.taps[n].failed.Store(true)
			r.spared.Store(s.old.spared.Load())
			c.health.set(Disabled)
		}
	}
}
