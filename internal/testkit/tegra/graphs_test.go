package tegra_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tegra"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	operators "github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/display"
	"github.com/eglpipe/eglpipe/stages/link"
)

func TestPipelinesKeepTheRulesOfEveryBoard(t *testing.T) {
	tegra.Rerun(t, func(tegra.Board) string { return "^TestOnBoard" })
}

var orders = []frame.Pixel{frame.RGBA, frame.BGRA}

func noise(size image.Point, count int) (pictures []rig.Picture) {
	for i := range count {
		pictures = append(pictures, rig.Noise(frame.Format{Pixel: frame.RGBA, Size: size}, byte(i)))
	}
	return pictures
}

// reordered is what any row of conversions between the orders makes of an RGBA picture.
func reordered(p rig.Picture, to frame.Pixel) []byte {
	out := bytes.Clone(p.Planes[0])
	for i := 0; to == frame.BGRA && i < len(out); i += 4 {
		out[i], out[i+2] = out[i+2], out[i]
	}
	return out
}

// copier is an operator on the CPU, which keeps its latest input to look at it again.
type copier struct{}

func (copier) Spec() pipeline.Spec { return pipeline.Spec{Type: "copier"} }

func (copier) Plan(in []pipeline.Feed, _ *pipeline.Machine) (pipeline.Contract, error) {
	start := func(*pipeline.Env) (pipeline.Worker, error) { return &copying{}, nil }
	return pipeline.Contract{Format: in[0].Format, Inputs: []pipeline.Needs{{Holds: 1}}, Work: pipeline.WorkFunc(start)}, nil
}

type copying struct {
	kept *frame.Frame
	was  rig.Picture
}

func (c *copying) Process(_ context.Context, in []*frame.Frame, out *frame.Frame) error {
	err := c.Close()
	c.kept, c.was = in[0].Retain(), rig.Snapshot(in[0])
	frame.CopyPixels(out, in[0])
	return err
}

func (c *copying) Close() error {
	if c.kept == nil {
		return nil
	}
	defer c.kept.Release()
	if !bytes.Equal(rig.Snapshot(c.kept).Planes[0], c.was.Planes[0]) {
		return errors.New("a frame changed while it was kept")
	}
	return nil
}

// tree is a random graph of kernels, CPU stages and forks, whose every sink checks its pixels.
type tree struct {
	*pipeline.Graph
	random   *rand.Rand
	pictures []rig.Picture
	sinks    []string
	story    strings.Builder
	failAt   uint64 // a sink fails at this frame
	lossy    bool
}

var errPlanned = errors.New("a planned failure")

func growTree(seed uint64, frames int, failAt uint64) *tree {
	r := rand.New(rand.NewPCG(seed, 0))
	g := &tree{Graph: &pipeline.Graph{Backend: pipeline.CUDA, NoFuse: r.IntN(2) == 0}, random: r, failAt: failAt, lossy: r.IntN(4) == 0}
	g.pictures = noise(image.Pt(1+r.IntN(70), 1+r.IntN(9)), 7)
	g.Add("n0", rig.Source{Pictures: g.pictures, Frames: frames, Pad: r.IntN(5), Scarce: r.IntN(2) == 0})
	operatorCount := 1 + r.IntN(5)
	for i := 1; i <= operatorCount; i++ {
		var op pipeline.Stage = operators.Convert{Format: orders[r.IntN(2)]}
		if i > 1 && r.IntN(4) == 0 {
			op = copier{}
		}
		g.add(fmt.Sprint("n", i), op, max(0, i-1-r.IntN(2)))
	}
	for i := range 1 + r.IntN(3) {
		g.sinks = append(g.sinks, fmt.Sprint("sink", i))
		g.add(g.sinks[i], pipeline.Sink(g.look), operatorCount-r.IntN(1+min(i, 1)*operatorCount))
	}
	return g
}

func (g *tree) add(name string, s pipeline.Stage, from int) {
	r := g.random
	e := pipeline.Edge{Stage: fmt.Sprint("n", from)}
	if r.IntN(4) > 0 {
		e.Memory = append(slices.Clone(rig.Memories), frame.Managed, frame.Managed)[r.IntN(len(rig.Memories)+2)]
	}
	if r.IntN(4) == 0 {
		e.Via = frame.EGLStream
	}
	if r.IntN(4) == 0 {
		e.Queue = 1 + r.IntN(3)
	}
	if g.lossy && r.IntN(2) == 0 {
		e.OnFull = pipeline.DropOldest + pipeline.OnFull(r.IntN(2))
	}
	fmt.Fprintf(&g.story, "%s: %s %+v\n", name, s.Spec().Type, e)
	g.Add(name, s, e)
}

func (g *tree) look(ctx context.Context, f *frame.Frame) error {
	got := rig.NewPicture(f.Format)
	if f.Planes[0].Data != nil {
		frame.CopyPixels(got.Frame(), f)
	} else if err := pipeline.StreamOf(ctx).Copy(got.Frame(), f); err != nil {
		return err
	}
	if !bytes.Equal(got.Planes[0], reordered(g.pictures[int(f.Seq)%len(g.pictures)], f.Format.Pixel)) {
		return fmt.Errorf("frame %d has the wrong pixels", f.Seq)
	}
	if f.Seq == g.failAt {
		return errPlanned
	}
	return nil
}

func TestOnBoardRandomGraphsGiveTheRightPixelsAndFreeTheirMemory(t *testing.T) {
	onBoard(t)
	rig.NeedGPU(t)
	const frames = 16
	free := must(cuda.FreeBytes())
	for seed := range uint64(120) {
		failAt := uint64(frames)
		if seed%4 == 0 {
			failAt = seed / 4 % frames
		}
		g := growTree(seed, frames, failAt)
		t.Logf("seed %d", seed) // a breach ends the process
		run := g.Start(t.Context(), pipeline.Options{})
		if err := run.Wait(); err != nil && !errors.Is(err, errPlanned) {
			t.Fatalf("%v\n%s", err, &g.story)
		}
		for _, sink := range g.sinks {
			if got := run.Stats().Stages[sink].Frames; got != frames && failAt == frames && !g.lossy {
				t.Fatalf("%s got %d of %d frames\n%s", sink, got, frames, &g.story)
			}
		}
		if left := must(cuda.FreeBytes()); left != free {
			t.Fatalf("%d bytes were not freed\n%s", free-left, &g.story)
		}
	}
}

// GStreamer writes into zero-copy memory where that is cached, and GL reads on the CPU.
func TestOnBoardASourceReachesADisplayThroughEveryMemory(t *testing.T) {
	onBoard(t)
	show := func(b pipeline.Backend, m frame.Memory) []byte {
		g, snapshot := &pipeline.Graph{Backend: b}, filepath.Join(t.TempDir(), "last.png")
		cam := g.Add("cam", capture.Test{Size: image.Pt(98, 50), Frames: 12, Live: new(false)})
		small := g.Add("small", operators.Resize{Size: image.Pt(64, 36)}, cam.In(m))
		rgba := g.Add("rgba", operators.Convert{Format: frame.RGBA}, pipeline.Edge{Stage: "small", Memory: m, Queue: 1})
		g.Add("screen", display.Display{Window: display.Never, Snapshot: snapshot}, rgba.In(m))
		g.Add("also", rig.Collect(new([]rig.Picture)), small.In(frame.Host))
		rig.Run(t, g)
		return testkit.ReadPNG(t, snapshot).Pix
	}
	want := show(pipeline.CPU, frame.Host)
	for _, m := range rig.Memories {
		if !bytes.Equal(show(pipeline.CUDA, m), want) {
			t.Errorf("through %s memory, the picture is not the CPU backend's", m)
		}
	}
}

// Both ends register shared memory where the board can, and must not try where it cannot.
func TestOnBoardASubscriberGetsEveryFrameThroughEveryMemory(t *testing.T) {
	onBoard(t)
	t.Chdir(t.TempDir()) // a socket's path must be short
	const frames = 30
	pictures := noise(image.Pt(70, 9), 7)
	for _, written := range rig.Memories {
		for _, read := range rig.Memories {
			t.Logf("published in %s, read in %s", written, read)
			socket := fmt.Sprint(written, "-", read)
			from, to := &pipeline.Graph{Backend: pipeline.CUDA}, &pipeline.Graph{Backend: pipeline.CUDA}
			swap := from.Add("swap", operators.Convert{Format: frame.BGRA}, from.Add("cam", rig.Source{Pictures: pictures, Frames: frames}))
			from.Add("out", link.Publish{Socket: socket}, swap.In(written))
			back := to.Add("back", operators.Convert{Format: frame.RGBA}, to.Add("in", link.Subscribe{Socket: socket}).In(read))
			var got []rig.Picture
			to.Add("sink", rig.Collect(&got), back)
			limit := pipeline.Options{Duration: 10 * time.Second}
			publishing := from.Start(t.Context(), limit)
			if err := errors.Join(to.Start(t.Context(), limit).Wait(), publishing.Wait()); err != nil || len(got) != frames {
				t.Fatalf("%d of %d frames: %v", len(got), frames, err)
			}
			for i, p := range got {
				if !bytes.Equal(p.Planes[0], pictures[i%len(pictures)].Planes[0]) {
					t.Fatalf("frame %d has the wrong pixels", i)
				}
			}
		}
	}
}
