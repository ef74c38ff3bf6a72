package frame

// Overlap is the area that two boxes share over the area that they cover, from 0 to 1.
func (b Box) Overlap(c Box) float64 {
	width, height := min(b[2], c[2])-max(b[0], c[0]), min(b[3], c[3])-max(b[1], c[1])
	if !(width > 0 && height > 0) {
		return 0
	}
	return width * height / ((b[2]-b[0])*(b[3]-b[1]) + (c[2]-c[0])*(c[3]-c[1]) - width*height)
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
