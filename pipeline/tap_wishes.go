package pipeline

import (
	"log/slog"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/shm"
)

// wishes are what a graph asks of a source as it opens it.
type wishes struct{ pinned, onGPU, exported, noPixels bool }

func (g *Graph) wishesOf(source *Node, m *Machine) wishes {
	w := wishes{exported: g.exports(source), noPixels: g.onlyCopied(source)}
	w.pinned, w.onGPU = g.wantedOf(source, m)
	return w
}

// sourceEnv offers a source the memory that its readers want.
func (g *Graph) sourceEnv(n *Node, m *Machine, d frame.Device, log *slog.Logger) *SourceEnv {
	w := g.wishesOf(n, m)
	env := &SourceEnv{Name: n.name, Log: n.logger(log), Holds: sourceLoans, Device: d, OnGPU: w.onGPU, NoPixels: w.noPixels}
	switch {
	case w.exported && w.pinned:
		env.Alloc = sharedAlloc(d)
	case w.exported:
		env.Alloc, env.Unpinned = func(size int, _ frame.Memory) (frame.Block, error) { return shm.Alloc(size) }, true
	case w.pinned:
		env.Alloc = d.Alloc
	}
	return env
}

// onlyCopied reports whether a source has readers, and all take only its packets.
func (g *Graph) onlyCopied(source *Node) (only bool) {
	for _, n := range g.nodes {
		if slices.ContainsFunc(n.from, func(e Edge) bool { return e.Stage == source.name }) {
			if only = n.stage.Spec().Packets; !only {
				break
			}
		}
	}
	return only
}

// exports reports whether a reader of a stage hands its buffers to other processes.
func (g *Graph) exports(writer *Node) bool {
	return slices.ContainsFunc(g.nodes, func(n *Node) bool {
		return n.stage.Spec().Exports && slices.ContainsFunc(n.from, func(e Edge) bool { return e.Stage == writer.name })
	})
}

// wantedOf says whether a source should write into zero-copy memory, and leave on the GPU
// what is there. Managed memory is never offered, because decoders read their old frames.
func (g *Graph) wantedOf(source *Node, m *Machine) (pinned, onGPU bool) {
	if m.GPU == nil {
		return false, false
	}
	pinned, onGPU = m.GPU.CachesZeroCopy(), true
	for _, n := range g.nodes {
		for _, e := range n.from {
			if e.Stage == source.name {
				pinned = pinned && e.Memory != Host
				onGPU = onGPU && e.Memory != Host && e.Memory != ZeroCopy
			}
		}
	}
	return pinned, onGPU
}
