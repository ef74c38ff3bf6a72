package frame

// Merge adds what other stages have found. Two branches both carry the results from before
// their fork, and those are taken once, with the track ids that either has given them.
func (r *Results) Merge(from *Results) {
	takeTracks(r.Detections, from.Detections)
	merge(r.Detections, from.Detections, func(d *Detection) string { return d.Stage }, func(d Detection) { r.Detections = append(r.Detections, d) })
	merge(r.Tags, from.Tags, func(t *Tag) string { return t.Stage }, func(t Tag) { r.Tags = append(r.Tags, t) })
	merge(r.Outputs, from.Outputs, func(o *Output) string { return o.Stage }, r.AddOutput)
	if !r.Target.Valid {
		r.Target = from.Target
	}
	if !r.Obstacles.Valid && from.Obstacles.Valid {
		r.Obstacles = from.Obstacles
	}
	if !r.Flow.Valid {
		r.Flow = from.Flow
	}
}

// merge adds the items of every stage that has none among those that are had.
func merge[T any](had, from []T, stageOf func(*T) string, add func(T)) {
	stage, known := "", false
	for i := range from {
		if next := stageOf(&from[i]); i == 0 || next != stage {
			stage, known = next, false
			for j := range had {
				known = known || stageOf(&had[j]) == stage
			}
		}
		if !known {
			add(from[i])
		}
	}
}

// takeTracks gives the untracked detections of one branch the ids that they have in another. That
// may bring an earlier frame's, under a join of the latest, so boxes need only overlap.
func takeTracks(had, from []Detection) {
	const leastOverlap = 0.3
	for i := range from {
		tracked := &from[i]
		if tracked.Track == 0 {
			continue
		}
		var best *Detection
		most := leastOverlap
		for j := range had {
			d := &had[j]
			if d.Class != tracked.Class || d.Stage != tracked.Stage {
				continue
			}
			if d.Track == tracked.Track || d.Track != 0 && d.Box == tracked.Box {
				best = nil
				break
			}
			if overlap := d.Box.Overlap(tracked.Box); d.Track == 0 && overlap > most {
				best, most = d, overlap
			}
		}
		if best != nil {
			best.Track = tracked.Track
		}
	}
}
