package video_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/mediamtx"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/video"
	"github.com/eglpipe/eglpipe/stages/video/internal/judge"
)

func TestANetworkCameraWithBFramesIsCopiedIntoSegments(t *testing.T) {
	t.Parallel()
	s, input := newShelf(t), newShelf(t).path("in.mp4")
	testkit.Tool(t, "ffmpeg", append(strings.Fields("-v error -f lavfi -i testsrc2=s=128x96:r=25:d=2 -x264-params bframes=2:b-adapt=0:keyint=10:scenecut=0"), input)...)
	url := mediamtx.Start(t, mediamtx.Options{}).Publish("cam", "-re", "-stream_loop", "-1", "-i", input, "-c", "copy")
	g := &pipeline.Graph{Backend: pipeline.CPU}
	cam := g.Add("cam", capture.RTSP{URL: url})
	cam.Watchdog = time.Minute
	g.Add("rec", video.Record{Path: s.path("{n}.mp4"), Segment: 400 * time.Millisecond, Encoding: video.Encoding{Codec: video.Copy}},
		pipeline.Edge{Stage: "cam", Queue: 200})
	run := g.Start(t.Context(), pipeline.Options{})
	s.await("four files", func() bool { return len(s.files()) >= 4 })
	run.Stop()
	s.must(run.Wait())
	decoded := judge.Decode(t, "", append(s.files()[:3], input)...)
	sent, got := slices.Repeat(judge.Hashes(decoded[3]), 4), judge.Hashes(slices.Concat(decoded[:3]...))
	if start := slices.Index(sent, got[0]); start < 0 || len(got) < 30 || !slices.Equal(got, sent[start:][:len(got)]) {
		t.Errorf("%d pictures from number %d are not the camera's", len(got), start)
	}
	if ours := s.play(s.files()[1]); len(ours) != len(decoded[1]) || !slices.IsSortedFunc(ours, func(a, b rig.Picture) int { return int(a.Time - b.Time) }) {
		t.Errorf("we read %d of %d frames", len(ours), len(decoded[1]))
	}
}
