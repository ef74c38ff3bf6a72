package video_test

import (
	"errors"
	"image"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/video"
	"github.com/eglpipe/eglpipe/stages/video/internal/judge"
)

func TestARecordingOfAFileHasEveryFrame(t *testing.T) {
	s, input := newShelf(t), newShelf(t).path("in.mp4")
	testkit.Tool(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "nullsrc=s=64x64:r=25,geq=20+3*N:128:128", "-frames:v", "51",
		"-x264-params", "bframes=3:b-adapt=0:qp=1", input)
	rig.Run(t, recordGraph(capture.File{Path: input}, video.Record{Path: s.path(`my clip (1) ! it's "é" 50%#.mp4`)}))
	rig.Run(t, recordGraph(capture.File{Path: input}, video.Record{Path: s.path("n.MKV"), Encoding: video.Encoding{Codec: video.H265}}))
	for _, ending := range judge.Endings {
		rig.Run(t, recordGraph(rig.Source{Pictures: cards(cardSize, 7, 7)}, video.Record{Path: s.path("one" + ending)}))
	}
	s.expectCards([2]int{0, 50}, [2]int{0, 50}, [2]int{7, 7}, [2]int{7, 7})
}

func TestARecordingKeepsUnevenTimesAndItsStart(t *testing.T) {
	// The last of 45 frames is shown for the usual 1/25 s, which makes 3.8 s.
	timeOf := func(n int) time.Duration { return time.Duration(3760*n*n/44/44+min(n%44, 1)*n) * time.Millisecond }
	start := time.Date(2031, 5, 6, 7, 8, 9, 0, time.UTC)
	eachContainer(t, func(s shelf, ending string) {
		source := rig.Source{Pictures: cards(cardSize, 0, 44), FPS: 25, Amend: func(n int, f *frame.Frame) {
			f.Time, f.Captured = time.Second+timeOf(n), start.Add(timeOf(n))
		}}
		rig.Run(s, recordGraph(source, video.Record{Path: s.path("{time}" + ending)}))
		path := s.path("2031-05-06T07-08-09Z" + ending)
		facts, played := judge.Probe(s, path), s.play(path)
		if math.Abs(facts.Format.Duration-3.8) > 0.001 || !facts.Format.Tags.Created.Equal(start) || len(facts.Packets) != 45 || len(played) != 45 {
			s.Fatalf("%+v, with %d and %d frames", facts.Format, len(facts.Packets), len(played))
		}
		for n, p := range facts.Packets {
			if judge.Seconds(p.PTS) != timeOf(n) || (played[n].Time-timeOf(n)).Abs() > time.Microsecond {
				s.Errorf("frame %d is at %v s for ffprobe and %v for us, want %v", n, p.PTS, played[n].Time, timeOf(n))
			}
		}
	})
}

func TestARecordingOfALoopRunsOn(t *testing.T) {
	s := newShelf(t)
	rig.Run(t, recordGraph(rig.Source{Pictures: cards(cardSize, 0, 9), FPS: 25}, video.Record{Path: s.path("in.mp4")}))
	g := recordGraph(capture.File{Path: s.path("in.mp4"), Loop: true}, video.Record{Path: s.path("out.mkv")})
	s.must(g.Start(t.Context(), pipeline.Options{Frames: 35}).Wait())
	if facts := judge.Probe(t, s.path("out.mkv")); len(facts.Packets) != 35 || math.Abs(facts.Format.Duration-1.4) > 0.001 {
		t.Errorf("%d frames last %v s", len(facts.Packets), facts.Format.Duration)
	}
}

func TestARecordingsColoursAreRightForFFmpegAndForUs(t *testing.T) {
	t.Parallel()
	s, args := newShelf(t), []string{"-v", "error"}
	near := func(rgb []byte) bool {
		return math.Abs(float64(rgb[0])-32) <= 3 && math.Abs(float64(rgb[1])-192) <= 3 && math.Abs(float64(rgb[2])-64) <= 3
	}
	// The samples of (32, 192, 64), from the standards' formulas.
	for color, samples := range map[frame.Color][3]byte{
		{Matrix: frame.BT601, Range: frame.LimitedRange}: {127, 95, 67}, {Matrix: frame.BT601, Range: frame.FullRange}: {130, 91, 58},
		{Matrix: frame.BT709, Range: frame.LimitedRange}: {144, 88, 63}, {Matrix: frame.BT709, Range: frame.FullRange}: {149, 82, 54},
	} {
		p := rig.NewPicture(frame.Format{Pixel: frame.I420, Size: cardSize, Color: color})
		for i, plane := range p.Planes {
			copy(plane, slices.Repeat(samples[i:i+1], len(plane)))
		}
		for _, ending := range judge.Endings {
			path := s.path(p.Format.String() + ending)
			rig.Run(t, recordGraph(rig.Source{Pictures: []rig.Picture{p}}, video.Record{Path: path}))
			if rgb := s.play(path, cuda.Convert{Format: frame.RGB})[0].Planes[0]; !near(rgb) {
				t.Errorf("we read %v from %s", rgb[:3], path)
			}
			args = append(args, "-i", path)
		}
	}
	paths := s.files()
	for i := range paths {
		args = append(args, "-map", string(rune('0'+i)), "-sws_flags", "accurate_rnd+full_chroma_int", "-pix_fmt", "rgb24", "-f", "rawvideo", args[3+2*i]+".rgb")
	}
	testkit.Tool(t, "ffmpeg", args...)
	for _, path := range paths {
		rgb, err := os.ReadFile(path + ".rgb")
		if s.must(err); !near(rgb) {
			t.Errorf("ffmpeg reads %v from %s", rgb[:3], path)
		}
	}
}

func TestARecordingOfOddSidesIsPaddedWithANote(t *testing.T) {
	t.Parallel()
	s := newShelf(t)
	g := recordGraph(rig.Source{Pictures: cards(image.Pt(1365, 717), 0, 0)}, video.Record{Path: s.path("new/a.mp4")})
	plan, err := g.Plan(t.Context(), nil)
	s.must(err)
	if len(s.files()) > 0 {
		t.Errorf("the plan has made %v", s.files())
	}
	s.expectError(errors.New(plan.Stages[len(plan.Stages)-1].Notes[1]), "padded from 1365x717 to 1366x718")
	rig.Run(t, g)
	if v := judge.Probe(t, s.path("new/a.mp4")).Streams[0]; v.Width != 1366 || v.Height != 718 {
		t.Errorf("%+v", v)
	}
}

func TestAChangeOfFormatGoesOnInANewFile(t *testing.T) {
	eachContainer(t, func(s shelf, ending string) {
		pictures := slices.Concat(cards(cardSize, 0, 9), cards(image.Pt(96, 64), 10, 10), cards(cardSize, 11, 30))
		rig.Run(s, recordGraph(rig.Source{Pictures: pictures}, video.Record{Path: s.path("a" + ending), Overwrite: true}))
		s.expectCards([2]int{0, 9}, [2]int{10, 10}, [2]int{11, 30})
	})
}

func TestSegmentsStartOnTimeAndLoseNoFrame(t *testing.T) {
	eachContainer(t, func(s shelf, ending string) {
		rig.Run(s, recordGraph(rig.Source{Pictures: cards(cardSize, 0, 64)}, video.Record{Path: s.path("{n}" + ending), Segment: 700 * time.Millisecond}))
		s.expectCards([2]int{0, 20}, [2]int{21, 41}, [2]int{42, 62}, [2]int{63, 64})
		if got := judge.Probe(s, s.path("00001"+ending)).Format.Duration; math.Abs(got-0.7) > 0.0015 {
			s.Errorf("a segment lasts %v s", got)
		}
	})
}

func TestACopyHoldsTheCamerasOwnPictures(t *testing.T) {
	t.Parallel()
	for _, codec := range []frame.Codec{frame.H264, frame.MJPEG} {
		s, stream := newShelf(t), judge.Encoded(t, codec)
		// The other format only makes a new plan, in the middle of a group of pictures.
		pictures := slices.Concat(cards(cardSize, 0, 9), cards(image.Pt(96, 64), 0, judge.Frames-11))
		source := rig.Source{Pictures: pictures, FPS: 25, Codec: codec, Amend: func(n int, f *frame.Frame) { f.Packets = stream.Packets[n : n+1] }}
		for _, ending := range judge.Endings {
			rig.Run(t, recordGraph(source, video.Record{Path: s.path("{n}" + ending), Segment: 2 * time.Second, Encoding: video.Encoding{Codec: video.Copy}}))
		}
		// As 00000.mkv, 00000.mp4, 00001.mkv and 00001.mp4.
		for i, got := range judge.Decode(t, "", s.files()...) {
			want := [][]judge.Picture{stream.Pictures[:50], stream.Pictures[50:]}[i/2]
			if ours := s.play(s.files()[i]); !slices.Equal(judge.Hashes(got), judge.Hashes(want)) || len(ours) != len(want) {
				t.Errorf("%s in %s: ffmpeg reads %d pictures and we %d, want %d exact ones", codec, s.files()[i], len(got), len(ours), len(want))
			}
		}
	}
}

func TestAnExistingFileIsRefusedBeforeAnyFrame(t *testing.T) {
	s := newShelf(t)
	record, source := video.Record{Path: s.path("a.mp4")}, rig.Source{Pictures: cards(cardSize, 0, 2), Live: true}
	s.must(os.WriteFile(record.Path, []byte("precious"), 0o600))
	run := recordGraph(source, record).Start(t.Context(), pipeline.Options{})
	err := run.Wait()
	s.expectError(err, "rec: ", "a.mp4 exists", "overwrite: true")
	data, _ := os.ReadFile(record.Path)
	if keyed, _ := errors.AsType[*pipeline.KeyError](err); keyed == nil || keyed.Key != "path" || string(data) != "precious" || run.Stats().Stages["rec"].Frames > 0 {
		t.Errorf("%#v leaves %q", err, data)
	}
	record.Overwrite = true
	rig.Run(t, recordGraph(source, record))
	s.expectCards([2]int{0, 2})
}

func TestAStageThatAReloadRenamesOrBringsBackKeepsTheRunsFiles(t *testing.T) {
	t.Parallel()
	s := newShelf(t)
	graph := func(name string) *pipeline.Graph {
		g := &pipeline.Graph{Backend: pipeline.CPU}
		g.Add(name, video.Record{Path: s.path("a.mp4"), Overwrite: true}, g.Add("cam", capture.Test{Size: cardSize}))
		return g
	}
	run := graph("rec").Start(t.Context(), pipeline.Options{})
	defer run.Stop()
	s.await("a frame", func() bool { return run.Stats().Stages["rec"].Frames > 0 })
	for _, name := range []string{"other", "rec"} {
		s.must(run.Reload(graph(name)))
		s.await("a frame", func() bool { return run.Stats().Stages[name].Frames > 0 })
	}
	run.Stop()
	if s.must(run.Wait()); len(s.files()) != 3 {
		t.Errorf("three recordings left %v", s.files())
	}
}

func TestWrongRecordSettingsSayWhatToDo(t *testing.T) {
	s := newShelf(t)
	for want, r := range map[string]video.Record{
		`"a.avi" must end in .mp4 or .mkv`: {Path: "a.avi"},
		"it may hold {n} and {time}":       {Path: "{date}.mp4"},
		`"ten" is not a size`:              {Path: "a.mp4", MaxDisk: "ten"},
		`"10" is not from 10k`:             {Path: "a.mp4", MaxDisk: "10"},
		"after has no effect without":      {Path: "a.mp4", After: new(time.Second)},
		"ghost":                            {Path: "a.mp4", Trigger: "ghost"},
	} {
		s.expectError(recordGraph(capture.Test{}, r).Validate(), want)
	}
}

func TestMaxDiskIsReadAsUsersWriteIt(t *testing.T) {
	s := newShelf(t)
	var size int64
	picture := rig.Noise(cards(cardSize, 0, 0)[0].Format, 1)
	run := func(budget string) {
		rig.Run(t, recordGraph(rig.Source{Pictures: []rig.Picture{picture}, Frames: 30, FPS: 1},
			video.Record{Path: s.path("{n}.mkv"), Segment: time.Second, MaxDisk: budget}))
	}
	for text, want := range map[string]int64{"50k": 50_000, "0.06 MB": 60_000, "40KiB": 40_960, "45000": 45_000} {
		run(text)
		var total int64
		for _, path := range s.files() {
			info, err := os.Stat(path)
			s.must(err)
			total, size = total+info.Size(), max(size, info.Size())
		}
		if total > want || total <= want-2*size {
			t.Errorf("%s leaves %d bytes, in files of up to %d", text, total, size)
		}
	}
}

func TestValidationKeepsARecordingOffTheGraphsOtherFiles(t *testing.T) {
	s := newShelf(t)
	rig.Run(t, recordGraph(rig.Source{Pictures: cards(cardSize, 0, 0)}, video.Record{Path: s.path("{n}.mp4")}))
	for _, c := range [][3]string{
		{"00000.mp4", "b.mp4", "what cam reads"}, {"{n}.mp4", "b.mp4", "what cam reads"},
		{"a{n}.mp4", "a{N}.mp4", "what rec writes"}, {"a{n}.mp4", "a7.mp4", "what rec writes"}, {"{time}.mkv", "{time}.mkv", "what rec writes"},
		{"a.mp4", "a.part003.mp4", "what rec writes"}, {"a{n}.mp4", "b{n}.mp4", ""}, {"{n}.mkv", "{time}.mkv", ""},
	} {
		g := &pipeline.Graph{}
		cam := g.Add("cam", capture.File{Path: s.path("00000.mp4")})
		g.Add("rec", video.Record{Path: s.path(c[0]), Overwrite: true}, cam)
		g.Add("other", video.Record{Path: s.path(c[1])}, cam)
		if c[2] == "" {
			s.must(g.Validate())
		} else {
			s.expectError(g.Validate(), c[2])
		}
	}
}
