package blackbox_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox"
)

const filmTick = 100 * time.Millisecond

func eventGraph(source pipeline.Stage, eyes spotter, box blackbox.Blackbox) *pipeline.Graph {
	g := pipeline.New()
	g.Add("eyes", eyes, g.Add("cam", source))
	box.Trigger, box.ResultsOnly = "eyes", []string{"eyes"}
	g.Add("box", box, patient("cam"))
	return g
}

func TestEachEventHasAFileOrAllShareOneWithoutRepeats(t *testing.T) {
	t.Parallel()
	const frames = 80
	h, want := newHangar(t), [][]int(nil)
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 8))
		before, after := random.IntN(12), random.IntN(8)
		var found, ends []int
		for n := range frames {
			unbroken := slices.Contains(found, n-1)
			if n != 40 && random.IntN(20) > 0 && (!unbroken || random.IntN(2) > 0) {
				continue
			}
			if found == nil || !unbroken && n > found[len(found)-1]+after {
				ends = append(ends, max(n-before, 0), 0)
			}
			found, ends[len(ends)-1] = append(found, n), min(n+after, frames-1)
		}
		for _, name := range []string{"%02d-each-{n}.mcap", "%02d-one.mcap"} {
			box := blackbox.Blackbox{Path: h.path(fmt.Sprintf(name, seed)), Before: new(time.Duration(before) * filmTick), After: new(time.Duration(after) * filmTick)}
			rig.Run(t, eventGraph(grayFilm(frames, 4), spotsAt(found...), box))
		}
		for pair := range slices.Chunk(ends, 2) {
			want = append(want, through(pair...))
		}
		want = append(want, slices.Compact(slices.Sorted(slices.Values(through(ends...)))))
	}
	files := h.judge()
	if len(files) != len(want) {
		t.Fatalf("there are %v, want %d files", h.names(), len(want))
	}
	for i, f := range files {
		if !slices.Equal(f.seqs("/cam/image_raw"), want[i]) || !slices.Equal(f.seqs("/eyes/frame"), want[i]) {
			t.Errorf("%s has the pictures %v and the results %v, want %v", h.names()[i], f.seqs("/cam/image_raw"), f.seqs("/eyes/frame"), want[i])
		}
		if !f.Finished || len(f.Attachments) != 2 || len(f.on("/cam/stream")) == 0 {
			t.Errorf("%s cannot stand on its own", h.names()[i])
		}
	}
}

func TestAFolderOfEventsThatOverlapPlaysEachFrameOnce(t *testing.T) {
	t.Parallel()
	h := newHangar(t)
	box := blackbox.Blackbox{Path: h.path("{n}.mcap"), Before: new(10 * filmTick), After: new(filmTick)}
	for range 2 { // the second flight has the same numbers, and times amid the first's
		rig.Run(t, eventGraph(grayFilm(50, 4), spotsAt(12, 16, 40), box))
	}
	var got []int
	for _, p := range h.replayed(h.path("."), "cam") {
		got = append(got, int(p.Origin.Seq))
	}
	if want := through(2, 17, 30, 41, 2, 17, 30, 41); len(h.names()) != 6 || !slices.Equal(got, want) {
		t.Errorf("%v give the frames %v, want %v", h.names(), got, want)
	}
}

func TestAnEventOfAReplayHasTheSameMomentsOfEachCamera(t *testing.T) {
	t.Parallel()
	h, g := newHangar(t), pipeline.New()
	b := &bag{Messages: slices.Concat(grayClip("/early", 0, 50), grayClip("/late", 20, 50))}
	writeBags(t, b)
	g.Add("eyes", spotsAt(30), g.Add("early", blackbox.Replay{Path: b.Path, Topic: "early"}))
	box := blackbox.Blackbox{Path: h.path("a.mcap"), Trigger: "eyes", Before: new(filmTick), After: new(filmTick)}
	g.Add("box", box, g.Add("late", blackbox.Replay{Path: b.Path, Topic: "late"}))
	rig.Run(t, g)
	f := h.judge()[0]
	if early, late := f.seqs("/eyes/frame"), f.seqs("/late/frame"); !slices.Equal(early, through(28, 32)) || !slices.Equal(late, through(8, 12)) {
		t.Errorf("the event has the frames %v and %v", early, late)
	}
}

func TestAnInputThatHasEndedCostsNoEventItsFrames(t *testing.T) {
	t.Parallel()
	h, g := newHangar(t), pipeline.New()
	var found []int
	for n := range 20 {
		found = append(found, 5+5*n)
	}
	eyes := g.Add("eyes", spotsAt(found...), g.Add("cam", grayFilm(110, 4)))
	box := blackbox.Blackbox{Path: h.path("{n}.mcap"), Trigger: "eyes", Before: new(filmTick), After: new(filmTick)}
	g.Add("box", box, eyes, g.Add("brief", grayFilm(1, 4)))
	rig.Run(t, g)
	files := h.judge()
	if len(files) != len(found) {
		t.Fatalf("there are %v", h.names())
	}
	for i, f := range files {
		if got := f.seqs("/eyes/image_raw"); !f.Finished || !slices.Equal(got, through(found[i]-1, found[i]+1)) {
			t.Errorf("the event at %d has %v", found[i], got)
		}
	}
}

func TestATriggerFromOutsideWritesADeadCamerasLastMoments(t *testing.T) {
	t.Parallel()
	h, g, log := newHangar(t), pipeline.New(), &logbook{}
	var taken []rig.Picture
	g.Add("copy", rig.Collect(&taken), patient("cam"))
	g.Add("cam", dying{grayCamera(30)})
	const before = 100 * time.Millisecond
	g.Add("box", blackbox.Blackbox{Path: h.path("{time}.mcap"), Before: new(before), After: new(time.Hour)}, patient("cam"))
	run := g.Start(t.Context(), log.options())
	h.await("the last frame", func() bool { return run.Stats().Stages["box"].Frames == 30 })
	if time.Sleep(4 * before); len(h.names()) > 0 {
		t.Fatalf("there is %v before any event", h.names())
	}
	h.must(run.Trigger("box"))
	h.await("a file", func() bool { return log.has("recording") })
	open := h.judge()[0]
	run.Stop()
	h.must(run.Wait())
	first := slices.IndexFunc(taken, func(p rig.Picture) bool { return taken[29].Captured.Sub(p.Captured) <= before })
	if got := open.seqs("/cam/image_raw"); first == 0 || open.Finished || !slices.Equal(got, through(first, 29)) {
		t.Errorf("the open file has %v, want %d to 29", got, first)
	}
}

func TestAnEventFromOutsideEndsWhileTheRunGoesOn(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]pipeline.Stage{"alive": grayCamera(1e6), "dead": dying{grayCamera(10)}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHangar(t)
			const after = 200 * time.Millisecond
			g := pipeline.New()
			g.Add("cam", source)
			g.Add("box", blackbox.Blackbox{Path: h.path("{n}.mcap"), Before: new(time.Minute), After: new(after)}, patient("cam"))
			run := g.Start(t.Context(), pipeline.Options{})
			defer func() { run.Stop(); h.must(run.Wait()) }()
			h.await("frames", func() bool { return run.Stats().Stages["box"].Frames >= 10 })
			called := time.Now()
			h.must(run.Trigger(""))
			h.await("a finished file", func() bool { return h.isFinished("00000.mcap") })
			latest := time.Now()
			frames := h.judge()[0].on("/cam/frame")
			last := time.Unix(0, frames[len(frames)-1].Time)
			if frames[0].Seq != 0 || last.After(latest) || last.After(called) != (name == "alive") {
				t.Errorf("the file runs from frame %d to %v after the call", frames[0].Seq, last.Sub(called))
			}
		})
	}
}

func TestTooLittleMemoryShortensOnlyThePicturesBeforeAnEventAndSaysSo(t *testing.T) {
	t.Parallel()
	h, log := newHangar(t), &logbook{}
	box := blackbox.Blackbox{Path: h.path("a.mcap"), Before: new(40 * filmTick), After: new(50 * filmTick), MaxMemory: "200k"}
	run := eventGraph(grayFilm(120, 100), spotsAt(60), box).Start(t.Context(), log.options())
	h.must(run.Wait())
	f := h.judge()[0]
	pictures := f.seqs("/cam/image_raw")
	// 20 pictures would be all of the memory. The two inputs may be a few frames apart.
	if first := pictures[0]; first < 36 || first > 55 || !slices.Equal(pictures, through(first, 110)) || !slices.Equal(f.seqs("/eyes/frame"), through(20, 110)) {
		t.Errorf("the pictures are %v, and the results %v", pictures, f.seqs("/eyes/frame"))
	}
	if !log.has("this event starts late") || !slices.ContainsFunc(f.Attachments, func(a struct{ Name, Text string }) bool {
		return strings.Contains(a.Text, "max_memory 200k holds only 2.0s of the 4s")
	}) {
		t.Error("the log or the plan does not tell")
	}
}
