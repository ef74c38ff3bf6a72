package stages_test

import (
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

// Letting go of a frame that was passed on waits for its readers, which a CUDA graph may not have launched yet.
func TestLaunchesBehindAStageThatPassesItsInputOnAreWaitedFor(t *testing.T) {
	rig.NeedGPU(t)
	s, g := scene(), &pipeline.Graph{Backend: pipeline.CUDA, NoFuse: true}
	s.Frames, s.Live = 20, false
	turn := g.Add("turn", cuda.Rotate{Degrees: 90}, g.Add("motion", cuda.Motion{}, g.Add("crop", crop, g.Add("cam", s))))
	g.Add("sink", swapped.sink(s), g.Add("bgr", cuda.Convert{Format: frame.BGR}, turn))
	rig.Run(t, g)
}
