package cli

import (
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/pipeline"
)

func TestTheSummaryShowsSkewAndSkippedFramesWhereThereAreAny(t *testing.T) {
	plan := &pipeline.Plan{Stages: []pipeline.StagePlan{{Name: "cam"}, {Name: "wall"}}}
	text := summary(plan, pipeline.Stats{
		Stages: map[string]pipeline.StageStats{"wall": {Skew: &pipeline.Spread{P50: 1.5, P99: 12, Max: 31.25}}},
		Edges:  []pipeline.EdgeStats{{Frames: 3, Skipped: 27}, {Frames: 30}},
	})
	workspace{T: t}.expect(text, "p50/p99/max: 1.50 / 12.00 / 31.25 ms", "27 skipped by its when, and 3 passed")
	if strings.Count(text, "skew") != 1 || strings.Count(text, "skipped") != 1 {
		t.Error(text)
	}
}
