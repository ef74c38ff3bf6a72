package pipeline

import "slices"

// placeWhen finds the edges with a when that can wait for the verdict on each frame: those
// behind a file whose frames the named stage sees too. The others go by its latest frame.
func (l *layout) placeWhen() {
	for _, r := range l.routes {
		k := r.links[0]
		if k.ask.When == "" {
			continue
		}
		named := func(s *step) bool { return s.node.name == k.ask.When && !s.inserted }
		i := slices.IndexFunc(l.steps, func(s *step) bool { return named(s) || slices.ContainsFunc(s.fused, named) })
		if i >= 0 && !k.from.feed.Live && l.steps[i].feed.Source == k.from.feed.Source {
			k.awaits = l.steps[i]
			k.note("each frame passes if %s has results for it", k.ask.When)
		} else {
			k.note("frames pass while the latest frame of %s has results", k.ask.When)
		}
	}
}
