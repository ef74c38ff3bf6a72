package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/eglpipe/eglpipe/pipeline"
)

// planText is the page for a bug report, so it also names the build.
func planText(plan *pipeline.Plan, file string) string {
	copies := 0
	stages := newTable("STAGE", "TYPE", "THREAD", "OUTPUT")
	for _, s := range plan.Stages {
		copies += s.Copies
		stages.row(s.Name, s.Type, s.Thread, cmp.Or(s.Format, "-"))
		if s.Copies > 0 {
			stages.note(copiesText(s.Copies) + " a frame, inside the source")
		}
		stages.note(s.Notes...)
	}
	edges := newTable("EDGE", "FORMAT", "MEMORY", "VIA", "COPIES", "QUEUE")
	for _, e := range plan.Edges {
		copies += e.Copies
		memory, via := wayText(e)
		edges.row(e.From+" -> "+e.To, e.Format, memory, via, e.Copies, queueText(e))
		edges.note(strings.Split(e.Note, "; ")...)
	}

	var p page
	if plan.Name != "" {
		file = fmt.Sprintf("%s (%s)", plan.Name, file)
	}
	p.wrap("Pipeline  ", file)
	p.wrap("Machine   ", plan.Machine)
	p.wrap("Backend   ", backendText(plan))
	p.wrap("Cost      ", fmt.Sprintf("%s a frame, %s in pools", copiesText(copies), bytesText(plan.PoolBytes)))
	p.wrap("pipectl   ", version())
	p.table(stages)
	p.table(edges)
	if len(plan.Fallbacks) > 0 {
		p.line("")
		p.line("FALLBACKS, which strict: true would refuse")
		for _, text := range plan.Fallbacks {
			p.wrap("  - ", text)
		}
	}
	return p.String()
}

func backendText(plan *pipeline.Plan) string {
	return fmt.Sprintf("%s: %s", plan.Backend, plan.Device)
}

// wayText gives an edge's memory and hand-over. A fused edge has neither.
func wayText(e pipeline.EdgePlan) (memory, via string) {
	if e.Fused {
		return "none", "fused"
	}
	return e.Memory.String(), e.Via.String()
}

func queueText(e pipeline.EdgePlan) string {
	if e.Queue == 0 {
		return "-"
	}
	return fmt.Sprintf("%d, %s", e.Queue, e.OnFull)
}

func copiesText(n int) string {
	if n == 1 {
		return "1 copy"
	}
	return fmt.Sprintf("%d copies", n)
}

func bytesText(n int64) string {
	switch {
	case n >= 1<<30:
		return fmt.Sprintf("%.1f GiB", float64(n)/(1<<30))
	case n >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
	}
	return fmt.Sprintf("%d KiB", n>>10)
}
