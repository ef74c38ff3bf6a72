// Package rig has the sources, sinks and loops from which tests build graphs. Only tests
// import it.
package rig

import (
	"context"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Memories lists every policy that an edge can name.
var Memories = []frame.Memory{frame.AutoMemory, frame.Host, frame.ZeroCopy, frame.Managed, frame.DeviceMemory}

// NeedGPU skips the test if there is no GPU.
func NeedGPU(t testing.TB) {
	t.Helper()
	if _, err := cuda.Start(); err != nil {
		testkit.Skip(t, "gpu", err.Error())
	}
}

// Backends runs a subtest named "cpu" and one named "cuda".
func Backends(t *testing.T, test func(t *testing.T, b pipeline.Backend)) {
	t.Run("cpu", func(t *testing.T) { test(t, pipeline.CPU) })
	t.Run("cuda", func(t *testing.T) {
		NeedGPU(t)
		test(t, pipeline.CUDA)
	})
}

// Run runs a graph to its end, and fails the test on an error.
func Run(t testing.TB, g *pipeline.Graph) pipeline.Stats {
	t.Helper()
	r := g.Start(t.Context(), pipeline.Options{})
	if err := r.Wait(); err != nil {
		t.Fatal(err)
	}
	return r.Stats()
}

// Collect returns a sink that appends a copy of each frame. Read the slice after the run.
func Collect(into *[]Picture) pipeline.Sink {
	return func(_ context.Context, f *frame.Frame) error {
		*into = append(*into, Snapshot(f))
		return nil
	}
}
