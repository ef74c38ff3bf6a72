package pipeline

import "slices"

// checkGaps refuses a join of a file with a new source that is made from some of that file's
// frames. No trail tells of the frames that a new source never made, so the join would wait
// for one while the file waits for the join.
func (s *step) checkGaps() error {
	for _, in := range s.in {
		origin := in.from.numberer()
		if origin.feed.Live || origin.source != nil {
			continue
		}
		feeding := origin.linksInto(nil)
		for _, other := range s.in {
			beside := other.from.linksInto([]*link{other})
			forks := func(k *link) bool {
				return slices.ContainsFunc(beside, func(b *link) bool { return b.from == k.from })
			}
			gaps := func(k *link) bool { return k.leavesGaps() && !slices.Contains(beside, k) }
			if slices.ContainsFunc(feeding, forks) && slices.ContainsFunc(feeding, gaps) {
				return KeyErrorf("from", "%s leaves out frames of a file that %s brings too, so each would wait for the other; "+
					"set realtime on the file, or open it again in a second source", origin.node.name, other.route.writer())
			}
		}
	}
	return nil
}

// linksInto appends those links that lead to a step which the list lacks.
func (s *step) linksInto(links []*link) []*link {
	for _, in := range s.in {
		if !slices.Contains(links, in) {
			links = in.from.linksInto(append(links, in))
		}
	}
	return links
}

// leavesGaps reports whether some of a file's frames may make no output of a link's reader.
func (k *link) leavesGaps() bool {
	a := k.ask
	return a.MaxFPS > 0 || a.When != "" || a.MaxAge > 0 || a.OnFull == DropOldest || a.OnFull == DropNewest ||
		k.to.node.OnError == RestartOnError || k.to.node.OnError == DisableOnError ||
		k.to.contract.Join == ByTime && len(k.to.in) > 1
}
