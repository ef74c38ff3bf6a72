package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/settings"
)

// checkWiring checks who reads whom.
func (v *validator) checkWiring() {
	mayHaveSource := false
	for _, n := range v.graph.nodes {
		_, source := n.stage.(Source)
		mayHaveSource = mayHaveSource || source || !usable(n.stage)
		if usable(n.stage) && !v.badEdges[n] {
			v.checkInputCount(n)
		}
		for i := 0; i < len(n.from) && !v.full(); i++ {
			v.checkEdge(n, i)
		}
	}
	v.checkCycles()
	if !mayHaveSource {
		v.reportGraph("stages", errors.New("no stage makes frames; add a source, such as a camera or a file"))
	}
}

func (v *validator) checkInputCount(n *Node) {
	spec, count := n.stage.Spec(), len(n.written())
	if _, source := n.stage.(Source); source {
		if count > 0 {
			v.report(n, "from", "%s is a source and reads no stage; remove from", spec.Type)
		}
		return
	}
	switch least, most := inputRange(spec); {
	case count == 0:
		v.report(n, "from", "%s needs an input; name the stage to read in from", spec.Type)
	case count < least || count > most:
		v.report(n, "from", "%s takes %s, not %d", spec.Type, inputsInWords(spec), count)
	}
}

func inputRange(s Spec) (least, most int) {
	least = max(s.MinInputs, 1)
	return least, max(s.MaxInputs, least)
}

func inputsInWords(s Spec) string {
	switch least, most := inputRange(s); most {
	case 1:
		return "one input"
	case least:
		return fmt.Sprintf("%d inputs", least)
	default:
		return fmt.Sprintf("%d to %d inputs", least, most)
	}
}

func edgeKey(i int) string { return fmt.Sprintf("from.%d", i) }

func (v *validator) checkEdge(n *Node, i int) {
	e, key := n.from[i], edgeKey(i)
	if !v.badEdges[n] {
		for _, p := range settings.Check(e) {
			v.report(n, key+"."+p.Key, "%w", p.Err)
		}
	}
	if usable(n.stage) && n.stage.Spec().Packets && (e.MaxFPS > 0 || e.Memory != frame.AutoMemory || e.Via != frame.AutoVia) {
		v.report(n, key, "copied packets cannot be thinned and have no pixels to place; remove max_fps, memory and via, or encode again")
	}
	switch watched := v.byName[e.When]; {
	case e.When == "":
	case watched == nil:
		v.report(n, key+".when", "there is no stage %s to watch; %s", settings.Quote(e.When), settings.Hint(e.When, v.writersFor(n)))
	case usable(watched.stage) && watched.stage.Spec().Sink:
		v.report(n, key+".when", "%q has no output, and so no results; name the stage that finds them", e.When)
	}
	key += ".stage"
	switch writer := v.byName[e.Stage]; {
	case e.Stage == "": // reported as a missing key
	case writer == nil:
		v.report(n, key, "there is no stage %s to read; %s", settings.Quote(e.Stage), settings.Hint(e.Stage, v.writersFor(n)))
	case usable(writer.stage) && writer.stage.Spec().Sink:
		v.report(n, key, "%q cannot be read, because %s has no output; read the stage in front of it", e.Stage, writer.stage.Spec().Type)
	case slices.ContainsFunc(n.from[:i], func(earlier Edge) bool { return earlier.Stage == e.Stage }):
		v.report(n, key, "reads %q twice", e.Stage)
	}
}

// writersFor names the stages that a reader may have meant.
func (v *validator) writersFor(reader *Node) (names []string) {
	for _, n := range v.graph.nodes {
		if n != reader && stageNameSyntax.MatchString(n.name) && (!usable(n.stage) || !n.stage.Spec().Sink) {
			names = append(names, n.name)
		}
	}
	return names
}

// checkCycles reports each edge that closes a cycle.
func (v *validator) checkCycles() {
	var path []string
	onPath, seen := map[*Node]bool{}, map[*Node]bool{}
	var visit func(n *Node)
	visit = func(n *Node) {
		seen[n], onPath[n], path = true, true, append(path, n.name)
		for i, e := range n.from {
			for _, to := range [][2]string{{"stage", e.Stage}, {"when", e.When}} {
				switch writer := v.byName[to[1]]; {
				case writer == nil || v.full() || to[1] == "":
				case onPath[writer]:
					cycle := slices.Concat(path[slices.Index(path, writer.name):], []string{writer.name})
					slices.Reverse(cycle)
					v.report(n, edgeKey(i)+"."+to[0], "the stages form a cycle, %s; make one of them read a stage outside it", strings.Join(cycle, " -> "))
				case !seen[writer]:
					visit(writer)
				}
			}
		}
		onPath[n], path = false, path[:len(path)-1]
	}
	for _, n := range v.graph.nodes {
		if !seen[n] {
			visit(n)
		}
	}
}
