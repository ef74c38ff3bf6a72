package selftest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	"image/png"
	"os"
	"slices"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/display"
	"github.com/eglpipe/eglpipe/stages/link"
)

// role is a kind of stage on a route.
type role string

const (
	source     role = "source"
	kernel     role = "kernel" // swaps red and blue
	shader     role = "shader" // inverts the colours
	sink       role = "sink"   // compares every frame
	screen     role = "display"
	publisher  role = "publish"
	subscriber role = "subscribe"
)

// These are in the row's own working folder.
const snapshotFile, socketFile = "last.png", "frames.sock"

const inverter = `#version 300 es
uniform sampler2D image;
in vec2 uv;
out vec4 color;
void main() { color = vec4(1.0 - texture(image, uv).rgb, 1.0); }`

// trial is a route at work.
type trial struct {
	route
	swapped  bool // the latest stage puts out BGRA
	compared int
}

func (r route) has(stage role) bool {
	return slices.ContainsFunc(r.hops, func(h hop) bool { return h.stage == stage })
}

func (r route) name(i int) string { return fmt.Sprint(r.hops[i].stage, i) }

func (t *trial) stage(r role) pipeline.Stage {
	switch r {
	case source:
		return painter{}
	case kernel:
		if t.swapped = !t.swapped; t.swapped {
			return cuda.Convert{Format: frame.BGRA}
		}
		return cuda.Convert{Format: frame.RGBA}
	case shader:
		return display.Shader{Source: inverter, Filter: cuda.Nearest}
	case screen:
		return display.Display{Window: display.Never, Snapshot: snapshotFile}
	case publisher:
		return link.Publish{Socket: socketFile}
	case subscriber:
		t.swapped = true // by the publisher's kernel
		return link.Subscribe{Socket: socketFile}
	}
	return pipeline.Sink(t.look)
}

func (t *trial) look(_ context.Context, f *frame.Frame) error {
	n, red, blue := t.compared, 0, 2
	if t.compared++; t.swapped {
		red, blue = blue, red
	}
	return compare(n, f.Format.Size, t.has(shader), func(x, y int) [3]byte {
		p := f.Planes[0].Data[y*f.Planes[0].Pitch+4*x:]
		return [3]byte{p[red], p[1], p[blue]}
	})
}

func (t *trial) lookAtSnapshot() error {
	data, err := os.ReadFile(snapshotFile)
	if err != nil {
		return err
	}
	shown, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return compare(frames-1, shown.Bounds().Size(), t.has(shader), func(x, y int) [3]byte { return rgbAt(shown, x, y) })
}

func rgbAt(img image.Image, x, y int) [3]byte {
	r, g, b, _ := img.At(x, y).RGBA()
	return [3]byte{byte(r >> 8), byte(g >> 8), byte(b >> 8)}
}

// try runs a route in this process. Wrong pixels fail it, whichever way they took.
func (r route) try(ctx context.Context) Result {
	t, g := &trial{route: r}, &pipeline.Graph{Backend: r.backend, NoFuse: true}
	g.Add(r.name(0), t.stage(r.hops[0].stage))
	for i, h := range r.hops[1:] {
		g.Add(r.name(i+1), t.stage(h.stage), pipeline.Edge{Stage: r.name(i), Memory: h.ask.memory, Via: h.ask.via})
	}
	run := g.Start(ctx, pipeline.Options{})
	err := run.Wait()
	plan, stats := run.Plan(), run.Stats()
	if plan == nil && (r.has(shader) || r.has(screen)) {
		var m pipeline.Machine
		if (display.Display{Window: display.Never}).Spec().Survey(&m, false); m.Offscreen.Absent != "" {
			return Result{Verdict: Absent, Reason: m.Offscreen.Absent}
		}
	}
	if arrived := stats.Stages[r.name(len(r.hops)-1)].Frames; err == nil && arrived != frames {
		err = fmt.Errorf("%d of %d frames arrived", arrived, frames)
	}
	if err == nil && r.has(screen) {
		err = t.lookAtSnapshot()
	}
	if err != nil {
		return Result{Verdict: Fail, Reason: err.Error()}
	}
	result := Result{Verdict: Pass, Device: plan.Device}
	if result.Reason = r.detour(plan, stats); result.Reason != "" {
		result.Verdict = Absent
	}
	return result
}

// detour says why a run did not take the route's ways, or nothing if it did.
func (r route) detour(plan *pipeline.Plan, stats pipeline.Stats) string {
	for i, h := range r.hops[1:] {
		e := stats.Edges[slices.IndexFunc(stats.Edges, func(e pipeline.EdgeStats) bool { return e.To == r.name(i+1) })]
		same := cmp.Or(h.want.memory, e.Memory) == e.Memory && cmp.Or(h.want.via, e.Via) == e.Via
		if same && !e.Fused && (!h.want.inPlace || e.Copies == 0 && e.Copied == 0) {
			continue
		}
		if noGPU, _, _ := strings.Cut(plan.Device, " ("); plan.Backend == pipeline.CPU && r.backend != pipeline.CPU {
			return noGPU
		}
		reasons := append([]string{e.Note}, plan.Stages[i].Notes...)
		return fmt.Sprintf("it went by %s in %s memory, with %d copies: %s", e.Via, e.Memory, e.Copied, strings.Join(reasons, "; "))
	}
	return ""
}
