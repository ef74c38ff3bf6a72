package main

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tagscene"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/vision"
)

func TestAPrintedPadHasItsTagsWhereTheSettingsSay(t *testing.T) {
	tagscene.Need(t)
	pad := vision.AprilTag{Family: vision.TagStandard41h12, Tags: map[int]vision.PadTag{4: {Size: 0.05}, 9: {Size: 0.025, Offset: [2]float64{0.08, 0.01}}}}
	svg, err := draw(pad)
	source, picture := filepath.Join(t.TempDir(), "pad.svg"), filepath.Join(t.TempDir(), "pad.png")
	if err != nil || os.WriteFile(source, []byte(svg), 0o600) != nil {
		t.Fatal(err)
	}
	// The sheet is 147.5 by 90 mm. This gives 4 pixels to each, and a margin of 10.
	testkit.Tool(t, "ffmpeg", "-i", source, "-vf", "scale=590:360,pad=610:380:10:10:white", "-pix_fmt", "gray", picture)
	var tags []frame.Tag
	g := pipeline.New()
	g.Add("got", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
		tags = f.Results.Clone().Tags
		return nil
	}), g.Add("tags", vision.AprilTag{Family: pad.Family}, g.Add("in", capture.File{Path: picture})))
	rig.Run(t, g)
	if len(tags) != 2 || !strings.Contains(svg, `width="147.500mm" height="90.000mm"`) {
		t.Fatalf("%v in %s", tags, svg)
	}
	for i, want := range [][3]float64{{4, 20, 70}, {9, 112.5, 67.5}} { // the id, and the bottom left corner in mm
		if c := tags[i].Corners[0]; tags[i].ID != int(want[0]) || math.Hypot((c[0]-9.5)/4-want[1], (c[1]-9.5)/4-want[2]) > 0.3 {
			t.Errorf("%v, want %v", tags[i], want)
		}
	}
}

func TestWhatCannotBePrintedIsRefused(t *testing.T) {
	if _, err := run([]string{filepath.Join(testkit.Root(t), "configs", "landing.yaml"), "cam"}); err == nil || !strings.Contains(err.Error(), `no apriltag stage named "cam"`) {
		t.Error(err)
	}
	if _, err := draw(vision.AprilTag{}); err == nil || !strings.Contains(err.Error(), "set tag_size") {
		t.Error(err)
	}
}
