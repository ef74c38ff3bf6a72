package stages_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/internal/testkit/tegra"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/display"
	"github.com/eglpipe/eglpipe/stages/output"
)

// scene is a source of RGBA noise. Its frames differ, so a stale or torn copy shows.
func scene() rig.Source {
	s := rig.Source{Frames: 1 << 30, FPS: 500, Live: true, Pad: 4}
	for seed := range byte(7) {
		p := rig.Noise(frame.Format{Pixel: frame.RGBA, Size: image.Pt(37, 22)}, seed)
		for i := 3; i < len(p.Planes[0]); i += 4 {
			p.Planes[0][i] = 0xff
		}
		s.Pictures = append(s.Pictures, p)
	}
	return s
}

// A lens says what a stage should make of the scene: its size, and where each byte comes from.
type lens struct {
	size  image.Point
	bytes int
	from  func(x, y, channel int) (int, int, int)
}

var (
	plain   = lens{image.Pt(37, 22), 4, func(x, y, c int) (int, int, int) { return x, y, c }}
	cropped = lens{image.Pt(30, 16), 4, func(x, y, c int) (int, int, int) { return x + 3, y + 2, c }}
	turned  = lens{image.Pt(16, 30), 4, func(x, y, c int) (int, int, int) { return y + 3, 15 - x + 2, c }}
	swapped = lens{turned.size, 3, func(x, y, c int) (int, int, int) { return turned.from(x, y, 2-c) }}
	crop    = cuda.Crop{X: 3, Y: 2, Size: cropped.size}
)

func (l lens) check(f *frame.Frame, s rig.Source) error {
	source := s.Pictures[f.Seq%uint64(len(s.Pictures))].Frame()
	var want []byte
	for y := range l.size.Y {
		for x := range l.size.X {
			for c := range l.bytes {
				sx, sy, sc := l.from(x, y, c)
				want = append(want, source.Row(0, sy)[4*sx+sc])
			}
		}
	}
	if f.Format.Size != l.size || !bytes.Equal(rig.Snapshot(f).Planes[0], want) {
		return fmt.Errorf("frame %d, %s, has the wrong pixels", f.Seq, f.Format)
	}
	return nil
}

func (l lens) sink(s rig.Source) pipeline.Sink {
	return func(_ context.Context, f *frame.Frame) error {
		if f.Planes[0].Data == nil {
			return nil
		}
		return l.check(f, s)
	}
}

// peekAt looks at all the stages at once, a few times each.
func peekAt(t *testing.T, g *pipeline.Graph, s rig.Source, want map[string]lens) *pipeline.Run {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	run, errs := g.Start(ctx, pipeline.Options{}), make(chan error, len(want))
	for name, l := range want {
		go func() {
			var err error
			for i := 0; i < 3 && err == nil; i++ {
				var f *frame.Frame
				if f, err = run.Peek(ctx, name); err == nil {
					err = l.check(f, s)
					f.Release()
				}
			}
			if err != nil {
				err = fmt.Errorf("%s: %w", name, err)
			}
			errs <- err
		}()
	}
	for range want {
		if err := <-errs; err != nil {
			t.Error(err)
		}
	}
	if run.Stop(); run.Wait() != nil {
		t.Fatal(run.Wait())
	}
	return run
}

func edges(b pipeline.Backend) (all []pipeline.Edge) {
	board, standIn := tegra.Current()
	for _, via := range []frame.Via{frame.AutoVia, frame.EGLStream, frame.EGLImage} {
		for _, m := range rig.Memories {
			switch {
			case b == pipeline.CPU && m != frame.AutoMemory:
			case via == frame.EGLImage && (standIn || m != frame.AutoMemory):
			case standIn && !board.MapHost && m == frame.ZeroCopy:
			default:
				all = append(all, pipeline.Edge{Memory: m, Via: via})
			}
		}
	}
	return all
}

func from(stage string, e pipeline.Edge) pipeline.Edge {
	e.Stage = stage
	return e
}

func TestPeekSeesEveryMemoryAndHandOver(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for _, e := range edges(b) {
			t.Run(fmt.Sprint(e.Via, ",", e.Memory), func(t *testing.T) {
				s, g := scene(), &pipeline.Graph{Backend: b, NoFuse: true}
				g.Add("cam", s)
				g.Add("crop", crop, from("cam", e))
				g.Add("motion", cuda.Motion{}, from("crop", pipeline.Edge{Memory: e.Memory}))
				g.Add("turn", cuda.Rotate{Degrees: 90}, from("motion", e))
				g.Add("bgr", cuda.Convert{Format: frame.BGR}, from("turn", e))
				g.Add("sink", swapped.sink(s), from("bgr", pipeline.Edge{Memory: e.Memory}))
				g.Add("discard", output.Discard{}, from("bgr", pipeline.Edge{Memory: e.Memory}))
				peekAt(t, g, s, map[string]lens{
					"cam": plain, "crop": cropped, "motion": cropped, "turn": turned, "bgr": swapped, "sink": swapped, "discard": swapped,
				})
			})
		}
	})
}

func TestPeekWorksOutStagesThatAreFusedAway(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for _, e := range edges(b) {
			t.Run(fmt.Sprint(e.Via, ",", e.Memory), func(t *testing.T) {
				s, g := scene(), &pipeline.Graph{Backend: b}
				g.Add("cam", s)
				turn := g.Add("turn", cuda.Rotate{Degrees: 90}, g.Add("crop", crop, from("cam", e)))
				g.Add("sink", swapped.sink(s), g.Add("bgr", cuda.Convert{Format: frame.BGR}, turn))
				run := peekAt(t, g, s, map[string]lens{"crop": cropped, "turn": turned, "bgr": swapped})
				if edges := run.Plan().Edges; !edges[1].Fused || !edges[2].Fused {
					t.Errorf("nothing was fused: %+v", edges)
				}
				want := map[pipeline.Backend]uint64{pipeline.CPU: 3, pipeline.CUDA: 6}[b] // the chain's, and a download
				if b == pipeline.CUDA && e.Memory == frame.Host {
					want += 3 // and an upload between them
				}
				if got := run.Stats().Stages["turn"].PeekCopies; got != want {
					t.Errorf("three looks were counted as %d copies, want %d", got, want)
				}
			})
		}
	})
}

// Launches that stay apart within a chain are gathered into a graph, which takes no copy.
func TestPeekBreaksIntoARowOfLaunches(t *testing.T) {
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		s, g := scene(), &pipeline.Graph{Backend: b, NoFuse: true}
		turn := g.Add("turn", cuda.Rotate{Degrees: 90}, g.Add("crop", crop, g.Add("cam", s)))
		g.Add("sink", swapped.sink(s), g.Add("bgr", cuda.Convert{Format: frame.BGR}, turn))
		peekAt(t, g, s, map[string]lens{"crop": cropped, "turn": turned, "bgr": swapped})
	})
}

func TestPeekKeepsTegrasRules(t *testing.T) {
	tegra.Rerun(t, func(tegra.Board) string { return "^Test(Peek(Sees|WorksOut|Breaks)|LaunchesBehind)/cuda" })
}

func TestPeekReachesIntoGL(t *testing.T) {
	const flip = "uniform sampler2D image; varying vec2 uv; void main() { gl_FragColor = texture2D(image, uv).bgra; }"
	blueFirst := lens{cropped.size, 4, func(x, y, c int) (int, int, int) { return cropped.from(x, y, [...]int{2, 1, 0, 3}[c]) }}
	rig.Backends(t, func(t *testing.T, b pipeline.Backend) {
		for _, e := range append(edges(b), pipeline.Edge{Via: frame.Direct}) {
			for name, last := range map[string]pipeline.Stage{"display": display.Display{Window: display.Never}, "discard": output.Discard{}, "kernel": cuda.Rotate{}} {
				if name != "display" && e.Memory != frame.AutoMemory {
					continue
				}
				t.Run(fmt.Sprint(e.Via, ",", e.Memory, ",", name), func(t *testing.T) {
					s, g := scene(), &pipeline.Graph{Backend: b}
					g.Add("crop", crop, g.Add("cam", s))
					g.Add("shader", display.Shader{Source: flip, Filter: cuda.Nearest}, from("crop", e))
					g.Add("last", last, from("shader", e))
					peekAt(t, g, s, map[string]lens{"crop": cropped, "shader": blueFirst, "last": blueFirst})
				})
			}
			// The display's conversion is part of the launch before it.
			t.Run(fmt.Sprint(e.Via, ",", e.Memory, ",converted"), func(t *testing.T) {
				s, g := scene(), &pipeline.Graph{Backend: b}
				turn := g.Add("turn", cuda.Rotate{Degrees: 90}, g.Add("crop", crop, g.Add("cam", s)))
				g.Add("bgr", cuda.Convert{Format: frame.BGR}, turn)
				g.Add("screen", display.Display{Window: display.Never}, from("bgr", e))
				peekAt(t, g, s, map[string]lens{"bgr": swapped, "screen": turned})
			})
		}
	})
}
