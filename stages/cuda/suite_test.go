package cuda

import (
	"fmt"
	"image"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

// awkward has sizes that are smaller than a window, odd, and larger than a block's tile.
var awkward = []image.Point{{1, 1}, {2, 3}, {17, 5}, {64, 48}, {321, 241}, {1030, 9}}

// suite is what every operator must pass, on inputs that it takes without a conversion. The
// CPU must agree with OpenCV, and the GPU within spread with the CPU. Rows of any alignment
// must give the same, with no byte touched outside them, and so must every kind of memory.
func suite(t *testing.T, spread float64, rivals []rival) {
	t.Run("opencv", func(t *testing.T) { againstOpenCV(t, rivals) })
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		cpu, h := newHarness(t, pipeline.CPU), newHarness(t, b)
		for _, r := range rivals {
			want := numbers(cpu.run(r.trial, 0))
			for _, pad := range []int{aligned, pooled, 1, 6} {
				compare(t, fmt.Sprintf("%s, padded by %d", r.trial, pad), h.run(r.trial, pad), want, spread)
			}
		}
		for i, memory := range rig.Memories {
			r := rivals[(i+1)*(len(rivals)-1)/len(rig.Memories)]
			want := numbers(cpu.run(r.trial, 0))
			for _, got := range r.through(t, b, memory) {
				compare(t, fmt.Sprintf("%s in %s memory", r.trial, memory), got, want, spread)
			}
		}
	})
}

// through runs a trial in a graph, with more frames than a pool has buffers.
func (c trial) through(t *testing.T, b pipeline.Backend, m frame.Memory) (got []rig.Picture) {
	const frames = 6
	g := &pipeline.Graph{Backend: b}
	source := g.Add("cam", rig.Source{Pictures: []rig.Picture{c.in}, Frames: frames, View: frame.View{Camera: c.camera}})
	op := g.Add("op", c.op, source.In(m))
	if m == frame.DeviceMemory { // where a sink would get only pointers
		m = frame.Host
	}
	g.Add("sink", rig.Collect(&got), op.In(m))
	if rig.Run(t, g); len(got) != frames {
		t.Fatalf("%s gave %d frames of %d", c, len(got), frames)
	}
	return got
}
