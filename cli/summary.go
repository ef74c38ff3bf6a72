package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/pipeline"
)

// summary is what a run prints at its end.
func summary(plan *pipeline.Plan, stats pipeline.Stats) string {
	var p page
	p.wrap("", fmt.Sprintf("Ran for %.2f s on the %s backend.", stats.Seconds, plan.Backend))

	stages := newTable("STAGE", "FRAMES", "FPS", "BUSY p50/p99 ms", "LATENCY p50/p99 ms")
	for _, stage := range plan.Stages {
		s := stats.Stages[stage.Name]
		stages.row(stage.Name, s.Frames, fmt.Sprintf("%.1f", s.FPS), spreadText(s.Busy), spreadText(s.Latency))
		if s.Errors > 0 {
			stages.note(fmt.Sprintf("%s, failures: %d, the last: %s", s.State, s.Errors, s.Error))
		}
		if s.Copies > 0 {
			stages.note(copiesText(int(s.Copies)) + " inside the source")
		}
		if s.PeekCopies > 0 {
			stages.note(copiesText(int(s.PeekCopies)) + " for previews")
		}
		if s.Skew != nil {
			stages.note(fmt.Sprintf("skew between its inputs, p50/p99/max: %s / %.2f ms", spreadText(*s.Skew), s.Skew.Max))
		}
		if lost := s.DriverDropped; lost != nil && *lost > 0 {
			stages.note(fmt.Sprintf("%d lost before the pipeline saw them", *lost))
		}
	}
	p.table(stages)

	edges := newTable("EDGE", "MEMORY", "VIA", "COPIES", "DROPPED")
	for _, e := range stats.Edges {
		var reasons []string
		for _, why := range slices.Sorted(maps.Keys(e.DroppedBy)) {
			reasons = append(reasons, fmt.Sprintf("%d %s", e.DroppedBy[why], why))
		}
		if len(reasons) == 0 {
			reasons = []string{"0"}
		}
		memory, via := wayText(e.EdgePlan)
		edges.row(e.From+" -> "+e.To, memory, via, e.Copied, strings.Join(reasons, ", "))
		if e.Skipped > 0 {
			edges.note(fmt.Sprintf("%d skipped by its when, and %d passed", e.Skipped, e.Frames))
		}
	}
	p.table(edges)
	return p.String()
}

func spreadText(s pipeline.Spread) string { return fmt.Sprintf("%.2f / %.2f", s.P50, s.P99) }
