package blackbox_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"image"
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/blackbox"
)

var idleSink = pipeline.Sink(func(context.Context, *frame.Frame) error { return nil })

func TestWrongSettingsAreRefusedWithTheRemedy(t *testing.T) {
	t.Parallel()
	h := newHangar(t)
	h.must(os.WriteFile(h.path("flown.mcap"), []byte("a flight"), 0o600))
	h.must(os.Mkdir(h.path("folder.mcap"), 0o700))
	for want, box := range map[string]blackbox.Blackbox{
		"must end in .mcap":                     {Path: "a.bag"},
		"it may hold {n} and {time}":            {Path: "{date}.mcap"},
		"flown.mcap exists":                     {Path: "flown.mcap"},
		"is not an ordinary file":               {Path: "folder.mcap"},
		"not a directory":                       {Path: "flown.mcap/a.mcap"},
		`max_memory "512" is not a size`:        {Path: "a.mcap", MaxMemory: "512"},
		`max_memory "lots" is not a size`:       {Path: "a.mcap", MaxMemory: "lots"},
		"less than one frame of cam":            {Path: "a.mcap", MaxMemory: "100 kB"},
		"after has no effect without events":    {Path: "a.mcap", After: new(time.Second)},
		"set codec: jpeg":                       {Path: "a.mcap", Quality: 50},
		`"cma", which is no input`:              {Path: "a.mcap", ResultsOnly: []string{"cma"}},
		"cam and film share no clock for event": {Path: "a.mcap", Trigger: "film"},
	} {
		box.Path = h.path(box.Path)
		source := grayFilm(3, 400)
		source.Live = true
		g := boxGraph(source, box)
		if box.Trigger != "" {
			g.Add("film", grayFilm(3, 4))
		}
		h.expectError(g.Run(t.Context()), want)
	}
	_, err := blackbox.Blackbox{Path: "a.mcap"}.Plan([]pipeline.Feed{{Stage: "vast", Format: boxFormat(frame.RGBA, 8192, 8192), View: &frame.View{}}}, nil)
	h.expectError(err, "a frame of vast takes 256 MiB")
	if kept, _ := os.ReadFile(h.path("flown.mcap")); string(kept) != "a flight" || len(h.names()) != 2 {
		t.Errorf("there are %v, and the old file holds %q", h.names(), kept)
	}
}

func TestFilesTakeTheNextFreeName(t *testing.T) {
	t.Parallel()
	h := newHangar(t)
	const odd = `my box (1) ! it's "é" 50%#.MCAP`
	h.must(os.WriteFile(h.path("n7.mcap"), []byte("old"), 0o600))
	h.must(os.WriteFile(h.path("empty.mcap"), nil, 0o600))
	for _, name := range []string{"n{n}.mcap", "n{N}.mcap", "empty.mcap", odd} {
		rig.Run(t, boxGraph(grayFilm(1, 2), blackbox.Blackbox{Path: h.path(name)}))
	}
	if want := []string{"empty.mcap", odd, "n00008.mcap", "n00009.mcap", "n7.mcap"}; !slices.Equal(h.names(), want) || !h.isFinished("empty.mcap") {
		t.Errorf("there are %q", h.names())
	}
}

func TestAReloadKeepsTheFileOrStartsAnother(t *testing.T) {
	t.Parallel()
	h, source := newHangar(t), grayCamera(1e6)
	graph := func(name string, c blackbox.Compression, more bool) *pipeline.Graph {
		g := pipeline.New()
		g.Add("cam", source)
		if g.Add(name, blackbox.Blackbox{Path: h.path("a.mcap"), Compression: c}, patient("cam")); more {
			g.Add("more", idleSink, patient("cam"))
		}
		return g
	}
	run := graph("box", 0, false).Start(t.Context(), pipeline.Options{})
	h.await("a frame", func() bool { return run.Stats().Stages["box"].Frames > 0 })
	h.must(run.Reload(graph("box", 0, true)))
	h.await("another", func() bool { return run.Stats().Stages["more"].Frames > 0 })
	h.must(run.Reload(graph("renamed", blackbox.LZ4, true)))
	h.await("a third", func() bool { return run.Stats().Stages["renamed"].Frames > 0 })
	run.Stop()
	h.must(run.Wait())
	files := h.judge()
	if !slices.Equal(h.names(), []string{"a.mcap", "a.part001.mcap"}) {
		t.Fatalf("there are %v", h.names())
	}
	seqs := append(files[0].seqs("/cam/frame"), files[1].seqs("/cam/frame")...)
	if !slices.Equal(seqs, through(0, len(seqs)-1)) || len(files[0].Attachments) != 4 || len(files[1].Attachments) != 2 {
		t.Errorf("the frames are %v, with %d and %d attachments", seqs, len(files[0].Attachments), len(files[1].Attachments))
	}
}

func TestAStuckDiskCostsACameraCountedFramesAndAFileNone(t *testing.T) {
	t.Parallel()
	h := newHangar(t)
	camera := grayCamera(1e6)
	camera.Scarce = true
	g, log := boxGraph(camera, blackbox.Blackbox{Path: h.path("camera.mcap")}), &logbook{gate: make(chan struct{})}
	g.Add("other", idleSink, pipeline.Edge{Stage: "cam"})
	run := g.Start(t.Context(), log.options())
	edge := func(to string) (e pipeline.EdgeStats) {
		for _, each := range run.Stats().Edges {
			if each.To == to {
				e = each
			}
		}
		return e
	}
	h.await("drops", func() bool { return log.has("recording") && edge("box").Dropped > 20 })
	before := run.Stats().Stages["other"].Frames
	h.await("the other branch", func() bool { return run.Stats().Stages["other"].Frames > before+20 })
	close(log.gate)
	run.Stop()
	h.must(run.Wait())
	given, dropped := run.Stats().Stages["cam"].Frames, edge("box").Dropped
	if edge("box").Copies != 1 || edge("other").Copies != 0 {
		t.Errorf("the edges are %+v and %+v", edge("box"), edge("other"))
	}

	film, log := grayFilm(200, 100), &logbook{gate: make(chan struct{})}
	run = boxGraph(film, blackbox.Blackbox{Path: h.path("film.mcap"), MaxMemory: "100k"}).Start(t.Context(), log.options())
	h.await("a file", func() bool { return log.has("recording") })
	time.Sleep(100 * time.Millisecond)
	if taken := run.Stats().Stages["box"].Frames; taken > 20 {
		t.Errorf("it has taken %d frames, of which 10 fill its memory", taken)
	}
	close(log.gate)
	h.must(run.Wait())
	files := h.judge()
	if kept := len(files[0].on("/cam/frame")); uint64(kept)+dropped != given || !slices.Equal(files[1].seqs("/cam/frame"), through(0, 199)) {
		t.Errorf("of the camera's %d frames, %d are kept and %d dropped; of the file's, %v are kept", given, kept, dropped, files[1].seqs("/cam/frame"))
	}
	for i, m := range files[1].on("/cam/image_raw") {
		if !slices.Equal(h.image(m).Data, film.Pictures[i%3].Planes[0]) {
			t.Fatalf("frame %d has other pixels", i)
		}
	}
}

func TestAFullDiskLeavesWholeChunksAndIsRetriedWithoutLitter(t *testing.T) {
	t.Parallel()
	h := newHangar(t)
	if err := syscall.Mount("none", h.folder, "tmpfs", 0, "size=4m"); err != nil {
		t.Skipf("needs the right to mount a small disk: %v", err)
	}
	t.Cleanup(func() { h.must(syscall.Unmount(h.folder, syscall.MNT_DETACH)) })
	h.must(os.WriteFile(h.path("z"), make([]byte, 3800<<10), 0o600))
	source := grayFilm(1e6, 200)
	source.Live = true
	run := boxGraph(source, blackbox.Blackbox{Path: h.path("a.mcap")}).Start(t.Context(), pipeline.Options{})
	defer run.Stop()
	h.await("errors", func() bool { return run.Stats().Stages["box"].Errors > 2 })
	h.expectError(errors.New(run.Stats().Stages["box"].Error), "cannot write", "no space left on device; free some room")
	h.must(os.Remove(h.path("z")))
	taken := run.Stats().Stages["box"].Frames
	h.await("more frames", func() bool { return run.Stats().Stages["box"].Frames > taken+8 })
	run.Stop()
	h.must(run.Wait())
	files := h.judge()
	if len(files) < 2 || len(files) > 4 || files[0].Finished || !files[len(files)-1].Finished {
		t.Errorf("there are %v", h.names())
	}
	for i, f := range files {
		if len(f.on("/cam/image_raw")) == 0 {
			t.Errorf("%s is empty", h.names()[i])
		}
	}
	h.expectError(boxGraph(grayFilm(200, 200), blackbox.Blackbox{Path: h.path("b.mcap")}).Run(t.Context()), "b.mcap: no space left")
}

// killBox starts a process that records a camera of so many frames, and kills it a while after one of
// them. It returns when each frame was taken.
func (h hangar) killBox(frames, seq int, wait time.Duration) (taken []time.Time, killed time.Time) {
	cmd := testkit.Self(h.Context(), "-test.run=^TestSIGKILLCostsLessThanASecond$")
	cmd.Env = append(os.Environ(), fmt.Sprintf("EGLPIPE_DOOMED_BOX=%d %q", frames, h.path("{n}.mcap")))
	lines, err := cmd.StdoutPipe()
	h.must(errors.Join(err, cmd.Start()))
	when := make(chan time.Time, 1)
	for scanner := bufio.NewScanner(lines); scanner.Scan(); {
		var at int64
		_, err := fmt.Sscan(scanner.Text(), &at)
		h.must(err)
		if taken = append(taken, time.Unix(0, at)); len(taken) == seq+1 {
			time.AfterFunc(wait, func() { when <- time.Now(); _ = cmd.Process.Kill() }) // Wait tells
		}
	}
	if h.expectError(cmd.Wait(), "killed"); h.Failed() {
		h.FailNow()
	}
	return taken, <-when
}

func TestSIGKILLCostsLessThanASecond(t *testing.T) {
	var frames int
	var path string
	if _, err := fmt.Sscanf(os.Getenv("EGLPIPE_DOOMED_BOX"), "%d %q", &frames, &path); err == nil {
		g := pipeline.New()
		g.Add("eyes", spotter(func(f *frame.Frame) { fmt.Println(f.Captured.UnixNano()) }), patient("cam"))
		g.Add("cam", dying{grayCamera(frames)})
		g.Add("box", blackbox.Blackbox{Path: path}, patient("eyes"))
		rig.Run(t, g)
	}
	t.Parallel()
	for name, frames := range map[string]int{"while frames come": 1e6, "after the last frame": 20} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHangar(t)
			taken, killed := h.killBox(frames, 19, time.Second)
			f := h.judge()[0]
			kept := f.seqs("/eyes/image_raw")
			if f.Finished || len(f.Attachments) != 2 || !slices.Equal(kept, through(0, len(kept)-1)) {
				t.Fatalf("the file has the frames %v", kept)
			}
			if len(kept) < len(taken) && killed.Sub(taken[len(kept)]) > time.Second {
				t.Errorf("frame %d is lost, which was %v old", len(kept), killed.Sub(taken[len(kept)]))
			}
		})
	}
}

func TestTheSteadyStateAllocatesNothingForAFrame(t *testing.T) {
	for name, box := range map[string]blackbox.Blackbox{"all": {}, "lz4": {Compression: blackbox.LZ4}, "zstd": {Compression: blackbox.Zstd}, "ring": {Before: new(time.Second)}} {
		h, g := newHangar(t), pipeline.New()
		var early, late runtime.MemStats
		source := grayFilm(1501, 32)
		source.View = frame.View{SourceSize: image.Pt(32, 32), Camera: boxCamera()}
		marks := g.Add("marks", spotter(func(f *frame.Frame) {
			switch f.Seq {
			case 500:
				runtime.ReadMemStats(&early)
			case 1500:
				runtime.ReadMemStats(&late)
			}
		}), g.Add("cam", source))
		box.Path, box.MaxMemory = h.path("a.mcap"), "100k"
		g.Add("box", box, marks)
		if rig.Run(t, g); late.Mallocs-early.Mallocs > 300 {
			t.Errorf("%s: 1000 frames take %d allocations", name, late.Mallocs-early.Mallocs)
		}
	}
}
