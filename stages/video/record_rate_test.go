package video_test

import (
	"image"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/video"
	"github.com/eglpipe/eglpipe/stages/video/internal/judge"
)

func TestAThinnedRecordingHasItsOwnRateAndAllItsBits(t *testing.T) {
	t.Parallel()
	s, input := newShelf(t), newShelf(t).path("in.mkv")
	testkit.Tool(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=128x96:r=30:d=6,noise=alls=60:allf=t", "-preset", "ultrafast", input)
	g := &pipeline.Graph{Backend: pipeline.CPU}
	g.Add("cam", capture.File{Path: input})
	g.Add("small", cuda.Resize{Size: image.Pt(112, 96)}, pipeline.Edge{Stage: "cam", MaxFPS: 5})
	g.Add("rgb", cuda.Convert{Format: frame.RGB}, pipeline.Edge{Stage: "cam"})
	for i, edge := range []pipeline.Edge{{Stage: "cam", MaxFPS: 5}, {Stage: "rgb", MaxFPS: 5}, {Stage: "small", MaxFPS: 20}} {
		name := "rec" + strconv.Itoa(i)
		g.Add(name, video.Record{Path: s.path(name + ".mkv"), Encoding: video.Encoding{Bitrate: "100k"}}, edge)
	}
	rig.Run(t, g)
	for _, path := range s.files() {
		facts, bits, keys := judge.Probe(t, path), 0.0, 0
		for _, p := range facts.Packets {
			bits, keys = bits+8*float64(p.Size), keys+strings.Count(p.Flags, "K")
		}
		rate := facts.Streams[0].Rate
		if rate != "5/1" || len(facts.Packets) != 30 || keys != 6 || math.Abs(facts.Format.Duration-6) > 0.001 || math.Abs(bits/6/100e3-1) > 0.3 {
			t.Errorf("%s has %d frames at %s, %d keyframes, %v s and %.0f bit/s", path, len(facts.Packets), rate, keys, facts.Format.Duration, bits/6)
		}
	}
}
