package pipeline

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/eglpipe/eglpipe/internal/settings"
)

// YAML writes the graph as a file would, with every override and variable in place and its secrets
// masked. Paths are as seen from the working folder. What only Go can set is left out.
func (g *Graph) YAML() []byte {
	var b bytes.Buffer
	header := headerOf(g)
	header.Version = 1
	fmt.Fprintf(&b, "%s\nstages:\n", strings.Join(settings.Encode(header), "\n"))
	for _, n := range g.nodes {
		if !usable(n.stage) {
			continue
		}
		keys := []string{"type: " + n.stage.Spec().Type}
		var edges []string
		for _, e := range n.written() {
			edges = append(edges, settings.Braces(settings.Encode(e)))
		}
		if edges != nil {
			keys = append(keys, "from: ["+strings.Join(edges, ", ")+"]")
		}
		keys = append(append(keys, settings.Encode(n.stage)...), settings.Encode(n.Recovery)...)
		fmt.Fprintf(&b, "  %q:\n    %s\n", n.name, strings.Join(keys, "\n    "))
	}
	return b.Bytes()
}
