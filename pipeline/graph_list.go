package pipeline

import (
	"iter"
	"slices"
)

// Stages gives the name and the inputs of each stage, with every writer before its readers.
func (g *Graph) Stages() iter.Seq2[string, []Edge] {
	return func(yield func(string, []Edge) bool) {
		for _, n := range g.inOrder() {
			if !yield(n.name, slices.Clone(n.from)) {
				return
			}
		}
	}
}
