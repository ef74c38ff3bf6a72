package timeline

import (
	"fmt"
	"strconv"
)

// Group is a heading over tracks, which the format calls a process.
type Group int32

// The groups.
const (
	Stages Group = iota + 1
	GPU
	Edges
)

var groupNames = [...]string{Stages: "Stages", GPU: "GPU", Edges: "Edges"}

// firstTrack keeps the tracks' numbers apart from the groups', since a thread that has its
// process's number counts as the main one.
const firstTrack = 10

// Track is a row of the timeline, which the format calls a thread.
type Track struct {
	Group  Group
	Number int32
}

type trackName struct {
	group Group
	name  string
}

// Track returns the row of that name, and makes it if it is new.
func (w *Writer) Track(g Group, name string) Track {
	w.mu.Lock()
	defer w.mu.Unlock()
	if t, ok := w.tracks[trackName{g, name}]; ok {
		return t
	}
	if !w.named[g] {
		w.named[g] = true
		w.names = fmt.Appendf(w.names, ",\n"+`{"ph":"M","pid":%d,"name":"process_name","args":{"name":%s}}`, g, Quote(groupNames[g]))
	}
	t := Track{g, int32(firstTrack + len(w.tracks))}
	w.tracks[trackName{g, name}] = t
	w.names = fmt.Appendf(w.names, ",\n"+`{"ph":"M"%s,"name":"thread_name","args":{"name":%s}}`, t.append(nil), Quote(name))
	return t
}

func (t Track) append(b []byte) []byte {
	b = strconv.AppendInt(append(b, `,"pid":`...), int64(t.Group), 10)
	return strconv.AppendInt(append(b, `,"tid":`...), int64(t.Number), 10)
}
