package cuda

import (
	"bytes"
	"context"
	"image"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tegra"
	"github.com/eglpipe/eglpipe/pipeline"
)

// traceOnGPU runs frames through the stages that build adds, into a sink that waits for them.
func traceOnGPU(t *testing.T, source rig.Source, noFuse bool, build func(g *pipeline.Graph, cam pipeline.Input) pipeline.Input) *testkit.Trace {
	rig.NeedGPU(t)
	g := &pipeline.Graph{Backend: pipeline.CUDA, NoFuse: noFuse}
	source.Pictures = []rig.Picture{noise(frame.RGBA, image.Pt(64, 48), 1)}
	g.Add("end", pipeline.Sink(func(context.Context, *frame.Frame) error { return nil }), build(g, g.Add("cam", source).In(pipeline.DeviceMemory)))
	var out bytes.Buffer
	if err := g.Start(t.Context(), pipeline.Options{Trace: &out}).Wait(); err != nil {
		t.Fatal(err)
	}
	trace := testkit.ReadTrace(t, out.Bytes())
	if !trace.Whole || trace.LeftOut > 0 || trace.Loose > 0 {
		t.Errorf("whole: %v, with %d left out and %d loose arrows", trace.Whole, trace.LeftOut, trace.Loose)
	}
	return trace
}

func TestATraceShowsCopiesAndLaunchesOnTheGPU(t *testing.T) {
	const frames = 12
	for noFuse, want := range map[bool]struct{ launch, by string }{false: {"small+turn", "small+turn"}, true: {"graph: small, turn", "turn"}} {
		trace := traceOnGPU(t, rig.Source{Frames: frames}, noFuse, func(g *pipeline.Graph, cam pipeline.Input) pipeline.Input {
			return g.Add("turn", Rotate{Degrees: 180}, g.Add("small", Resize{Size: image.Pt(32, 24)}, cam)).In(pipeline.DeviceMemory)
		})
		uploads, launches := trace.Find("GPU", "copy to device"), trace.Find("GPU", want.launch)
		if len(uploads) != frames || len(launches) != frames || len(trace.Find("Stages", "copy to device")) != frames {
			t.Fatalf("%d copies and %d times %q", len(uploads), len(launches), want.launch)
		}
		for seq, s := range launches {
			if len(s.From) != 1 || s.From[0].Name != want.by || s.From[0].Args.Seq != seq || s.Args.Seq != seq || !strings.HasPrefix(s.Track, "stream of small") {
				t.Errorf("%+v", *s)
			}
			if up := uploads[seq]; up.Args.Bytes != 64*48*4 || up.Args.Seq != seq || up.Track != "stream of cam" {
				t.Errorf("%+v", *up)
			}
		}
	}
}

func TestATraceKeepsTegrasRules(t *testing.T) {
	tegra.Rerun(t, func(tegra.Board) string { return "^TestATraceShowsCopiesAndLaunchesOnTheGPU$" })
}

// spinPTX returns once the GPU's wall clock has gone on by 3 ms.
const spinPTX = `.version 6.5
.target sm_53
.address_size 64
.visible .entry spin(.param .align 8 .b8 f[128])
{
	.reg .u64 %end, %now;
	.reg .pred %early;
	mov.u64 %end, %globaltimer;
	add.u64 %end, %end, 3000000;
AGAIN:
	mov.u64 %now, %globaltimer;
	setp.lt.u64 %early, %now, %end;
	@%early bra AGAIN;
	ret;
}
`

// The run is long enough for the two clocks to be matched several times.
func TestATracesGPUTimesAreThoseOfAKernelThatSpins(t *testing.T) {
	const frames, spin, slack = 100, 3 * time.Millisecond, 100 * time.Microsecond
	trace := traceOnGPU(t, rig.Source{Frames: frames}, false, func(g *pipeline.Graph, cam pipeline.Input) pipeline.Input {
		for _, name := range []string{"first", "second"} {
			cam = g.Add(name, Kernel{Source: spinPTX, Block: image.Pt(1, 1), Grid: image.Pt(1, 1)}, cam)
		}
		return pipeline.Edge{Stage: "second", Memory: pipeline.ZeroCopy}
	})
	first, second, enqueued, ends := trace.Find("GPU", "first"), trace.Find("GPU", "second"), trace.Find("Stages", "second"), trace.Find("Stages", "end")
	if len(first) != frames || len(second) != frames {
		t.Fatalf("%d and %d slices", len(first), len(second))
	}
	var took, queued, early []time.Duration
	for i, s := range second {
		took, queued, early = append(took, s.For), append(queued, s.At-enqueued[i].At), append(early, ends[i].End()-s.End())
	}
	for _, times := range [][]time.Duration{took, queued, early} {
		slices.Sort(times)
		t.Log("least, median and most:", times[0], times[frames/2], times[frames-1])
	}
	if took[0] < spin-slack/2 || took[frames/2] > spin+slack {
		t.Errorf("a spin of %v takes %v at least, and %v as the median", spin, took[0], took[frames/2])
	}
	if queued[frames/2] < spin/2 {
		t.Errorf("the second kernel starts %v after its launch, though the first is in its way", queued[frames/2])
	}
	if early[0] < -slack {
		t.Errorf("a kernel ends %v after the sink that waited for it", -early[0])
	}
}
