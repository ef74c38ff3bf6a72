package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/eglpipe/eglpipe/pipeline"
)

// planDot draws the plan for Graphviz. An edge that copies is red.
func planDot(plan *pipeline.Plan) string {
	var b strings.Builder
	fmt.Fprintf(&b, "digraph pipeline {\n  label=%s;\n  rankdir=LR;\n  node [shape=box];\n",
		dotString(cmp.Or(plan.Name, "pipeline")+" on "+plan.Machine, backendText(plan)))
	for _, s := range plan.Stages {
		fmt.Fprintf(&b, "  %s [label=%s, tooltip=%s];\n", dotString(s.Name), dotString(s.Name, s.Type), dotString(s.Notes...))
	}
	for _, e := range plan.Edges {
		color := "black"
		if e.Copies > 0 {
			color = "red"
		}
		memory, via := wayText(e)
		label := dotString(e.Format, memory+", "+via, copiesText(e.Copies))
		fmt.Fprintf(&b, "  %s -> %s [label=%s, tooltip=%s, color=%s];\n", dotString(e.From), dotString(e.To), label, dotString(e.Note), color)
	}
	return b.String() + "}\n"
}

// Graphviz reads HTML entities even in a quoted string.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func dotString(lines ...string) string {
	escaped := make([]string, len(lines))
	for i, line := range lines {
		escaped[i] = dotEscapes.Replace(plain(line))
	}
	return `"` + strings.Join(escaped, `\n`) + `"`
}
