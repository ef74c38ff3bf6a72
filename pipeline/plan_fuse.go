package pipeline

import (
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// fuse merges each step into its writer, where one pass can do the work of both.
func (l *layout) fuse() {
	l.steps = slices.DeleteFunc(l.steps, func(s *step) bool {
		if len(s.in) != 1 {
			return false
		}
		k := s.in[0]
		first, can := k.from.contract.Work.(fuser)
		if _, alike := s.contract.Work.(fuser); !can || !alike || k.from.inserted {
			return false
		}
		why := l.barrier(k)
		if why == "" {
			if work, ok := first.Fuse(s.contract.Work); ok {
				k.from.absorb(s, work)
				return true
			}
			why = "one pass would give another picture"
		}
		k.note("a launch of its own: %s", why)
		return false
	})
}

// barrier says why the frames on a link must be stored.
func (l *layout) barrier(k *link) string {
	switch {
	case l.graph.NoFuse:
		return "fuse is false"
	case len(k.from.out) > 1:
		return k.writer() + " has other readers"
	case k.ask.Memory != frame.AutoMemory || k.ask.Via != frame.AutoVia:
		return "the edge names its memory or hand-over"
	case k.to.inserted && k.ask.When == "":
		return "" // the queue moves behind the conversion
	case !k.to.inserted && k.to.node.Recovery != k.from.node.Recovery:
		return "the two differ in on_error or watchdog"
	case k.ask.Queue > 0 || k.ask.OnFull != AutoOnFull || k.ask.MaxAge > 0 || k.ask.When != "" || k.to.contract.Blocks:
		return "frames wait or are dropped on the edge"
	}
	return ""
}

// absorb makes a step do the work of its only reader too.
func (s *step) absorb(next *step, work Work) {
	k := next.in[0]
	if s.unfused == nil {
		s.unfused = []step{*s}
	}
	s.unfused = append(s.unfused, *next)
	s.contract.Work, s.contract.Arrays = work, s.contract.Arrays && next.contract.Arrays
	s.in[0].needs.Gathers = s.in[0].needs.Gathers || k.needs.Gathers
	s.feed, s.out = next.feed, next.out
	for _, out := range s.out {
		out.from = s
	}
	if next.inserted {
		k.route.links = k.route.links[1:]
		k.note("the conversion is part of %s's launch", k.route.writer())
		return
	}
	s.fused, k.route.fused = append(s.fused, next), true
	k.note("one launch with %s, so these pixels are never stored", s.node.name)
}
