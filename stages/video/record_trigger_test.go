package video_test

import (
	"image"
	"slices"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/video"
)

// clipper records 10 fps with a keyframe every 5 frames, from 3 frames before an event to 4 after.
func clipper(s shelf) video.Record {
	return video.Record{
		Path: s.path("{n}.mp4"), Trigger: "spot", Before: new(300 * time.Millisecond), After: new(400 * time.Millisecond),
		Encoding: video.Encoding{KeyframeInterval: 500 * time.Millisecond},
	}
}

// The first event goes on over a gap, and the end of the source cuts the last short.
func spotted(seq int) bool { return slices.Contains([]int{14, 15, 18, 40, 68}, seq) }

var spottedClips = [][2]int{{10, 22}, {35, 44}, {65, 69}}

func TestClipsOfAFileAreExactWhicheverInputIsAhead(t *testing.T) {
	source := rig.Source{Pictures: cards(cardSize, 0, 69), FPS: 10}
	slowly := func(s spotter) spotter {
		return func(seq int) bool { time.Sleep(3 * time.Millisecond); return s(seq) }
	}
	for name, wire := range map[string]func(g *pipeline.Graph) (video *pipeline.Node){
		"one input": func(g *pipeline.Graph) *pipeline.Node { return g.Add("spot", spotter(spotted), g.Add("cam", source)) },
		"a slow trigger": func(g *pipeline.Graph) *pipeline.Node {
			cam := g.Add("cam", source)
			g.Add("spot", slowly(spotted), pipeline.Edge{Stage: "cam", Queue: 50})
			return cam
		},
		"slow video": func(g *pipeline.Graph) *pipeline.Node {
			g.Add("spot", spotter(spotted), g.Add("cam", source))
			return g.Add("late", slowly(func(int) bool { return true }), pipeline.Edge{Stage: "cam", Queue: 50})
		},
		"another file": func(g *pipeline.Graph) *pipeline.Node {
			g.Add("spot", slowly(spotted), g.Add("other", source))
			return g.Add("cam", source)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, g := newShelf(t), &pipeline.Graph{Backend: pipeline.CPU}
			g.Add("rec", clipper(s), wire(g))
			rig.Run(t, g)
			s.expectCards(spottedClips...)
		})
	}
}

func TestATriggerOnAnotherCameraGoesByWhenFramesWereTaken(t *testing.T) {
	t.Parallel()
	s, g, start := newShelf(t), &pipeline.Graph{Backend: pipeline.CPU}, time.Now()
	camera := func(late time.Duration) rig.Source {
		// The rate makes the queues long enough for every frame.
		return rig.Source{Pictures: cards(cardSize, 0, 24), FPS: 100, Live: true, Unpaced: true, Amend: func(_ int, f *frame.Frame) {
			f.Time *= 10
			f.Captured = start.Add(late + f.Time)
		}}
	}
	// Its frame 12 is taken just after the first camera's 14.
	g.Add("other", camera(210*time.Millisecond))
	g.Add("spot", spotter(func(seq int) bool { return seq == 12 }), pipeline.Edge{Stage: "other", OnFull: pipeline.WaitOnFull})
	g.Add("rec", clipper(s), g.Add("cam", camera(0)))
	rig.Run(t, g)
	s.expectCards([2]int{10, 18})
}

func TestAClipOutlastsAChangeOfFormatAndIsCutIntoSegments(t *testing.T) {
	t.Parallel()
	s, g := newShelf(t), &pipeline.Graph{Backend: pipeline.CPU}
	cam := g.Add("cam", rig.Source{Pictures: slices.Concat(cards(cardSize, 0, 12), cards(image.Pt(96, 64), 13, 59)), FPS: 10})
	g.Add("spot", spotter(func(seq int) bool { return seq >= 14 && seq <= 40 }), cam)
	record := clipper(s)
	record.Segment = 2 * time.Second
	g.Add("rec", record, cam)
	rig.Run(t, g)
	s.expectCards([2]int{10, 12}, [2]int{13, 32}, [2]int{33, 44})
}

func TestAFileCannotTriggerACamera(t *testing.T) {
	s, g := newShelf(t), &pipeline.Graph{Backend: pipeline.CPU}
	g.Add("spot", spotter(spotted), g.Add("file", rig.Source{Pictures: cards(cardSize, 0, 0)}))
	g.Add("rec", clipper(s), g.Add("cam", rig.Source{Pictures: cards(cardSize, 0, 0), Live: true}))
	s.expectError(g.Run(t.Context()), "cam and file share no clock", "realtime: true")
}
