package testkit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"testing"
	"time"
)

// Trace is a timeline as Perfetto's JSON importer builds it.
type Trace struct {
	Slices  []*TraceSlice // by their start; instants and waits too
	LeftOut int
	Whole   bool // it has its closing bracket
	// Loose counts the arrows that lack a start or a slice, which only a gap excuses.
	Loose int
}

// TraceSlice is one box on a track.
type TraceSlice struct {
	Group, Track, Name string // a wait's track is its name
	At, For            time.Duration
	Args               struct {
		Source     string
		Seq, Bytes int
		Failed     bool
	}
	From []*TraceSlice // where its arrows come from
}

// End is when it is over.
func (s *TraceSlice) End() time.Duration { return s.At + s.For }

// Find returns the slices of a name in a group.
func (t *Trace) Find(group, name string) []*TraceSlice {
	return slices.DeleteFunc(slices.Clone(t.Slices), func(s *TraceSlice) bool { return s.Group != group || s.Name != name })
}

type traceEvent struct {
	Ph, Name, Cat, Bp string
	Pid, Tid          int
	ID                uint64
	Ts, Dur           *float64
	Args              json.RawMessage
}

func nanoseconds(micro *float64) time.Duration { return time.Duration(math.Round(*micro * 1000)) }

// ReadTrace follows that importer's rules, and fails the test on what it would discard. The
// array may be cut off; events are sorted by time; slices on a track must nest; an arrow is
// known by its id, category and name, and is fixed to the innermost open slice.
func ReadTrace(t testing.TB, data []byte) *Trace {
	t.Helper()
	trace := &Trace{Whole: json.Valid(data)}
	groups, tracks := map[int]string{}, map[int]string{}
	type identity struct {
		id        uint64
		cat, name string
	}
	open, waits, arrows := map[int][]*TraceSlice{}, map[identity]*TraceSlice{}, map[identity]*TraceSlice{}
	for _, e := range traceEvents(t, data) {
		var args struct {
			Name   string
			Events int
		}
		_ = json.Unmarshal(e.Args, &args) // arrows have none
		at, id := nanoseconds(e.Ts), identity{e.ID, e.Cat, e.Name}
		s := &TraceSlice{Group: groups[e.Pid], Track: tracks[e.Tid], Name: e.Name, At: at}
		_ = json.Unmarshal(e.Args, &s.Args)
		var around *TraceSlice
		if open[e.Tid] = slices.DeleteFunc(open[e.Tid], func(s *TraceSlice) bool { return s.End() <= at }); len(open[e.Tid]) > 0 {
			around = open[e.Tid][len(open[e.Tid])-1]
		}
		switch {
		case e.Ph == "M" && e.Name == "process_name":
			groups[e.Pid] = args.Name
		case e.Ph == "M" && e.Name == "thread_name":
			tracks[e.Tid] = args.Name
		case e.Ph == "C":
			trace.LeftOut = args.Events
		case s.Group == "" || s.Track == "":
			t.Fatalf("%+v is on a track without a name", e)
		case e.Ph == "X" && e.Dur != nil:
			if s.For = nanoseconds(e.Dur); around != nil && s.End() > around.End() {
				t.Fatalf("%+v starts within %+v, and ends after it", *s, *around)
			}
			open[e.Tid], trace.Slices = append(open[e.Tid], s), append(trace.Slices, s)
		case e.Ph == "i":
			trace.Slices = append(trace.Slices, s)
		case e.Ph == "b" && waits[id] == nil:
			s.Track, waits[id], trace.Slices = s.Name, s, append(trace.Slices, s)
		case e.Ph == "e" && waits[id] != nil:
			waits[id].For = at - waits[id].At
			delete(waits, id)
		case e.Ph == "s" && arrows[id] == nil && around != nil:
			arrows[id] = around
		case e.Ph == "f" && e.Bp == "e" && arrows[id] != nil && around != nil:
			around.From = append(around.From, arrows[id])
		case e.Ph == "s" || e.Ph == "f":
			trace.Loose++
		default:
			t.Fatalf("the importer would discard %+v", e)
		}
	}
	return trace
}

func traceEvents(t testing.TB, data []byte) (events []traceEvent) {
	t.Helper()
	d := json.NewDecoder(bytes.NewReader(data))
	if first, err := d.Token(); first != json.Delim('[') {
		t.Fatalf("the trace starts with %v (%v), and only a bare array may be cut off", first, err)
	}
	for d.More() {
		var e traceEvent
		if err := d.Decode(&e); errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatalf("the trace at byte %d: %v", d.InputOffset(), err)
		}
		if e.Ph == "M" {
			e.Ts = new(-1.0)
		} else if e.Ts == nil || *e.Ts < 0 {
			t.Fatalf("%+v has no time from 0 on", e)
		}
		events = append(events, e)
	}
	slices.SortStableFunc(events, func(a, b traceEvent) int { return cmp.Compare(*a.Ts, *b.Ts) })
	return events
}
