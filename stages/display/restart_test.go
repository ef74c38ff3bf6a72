package display_test

import (
	"context"
	"flag"
	"fmt"
	"image"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/display"
)

var losses = flag.Int("losses", 3, "how often the display server ends in each case")

// holdings is what a lost server could leave behind. Each of Mesa's displays has threads with its name.
type holdings struct{ descriptors, renderers, pages int }

func held(t *testing.T) (h holdings) {
	debug.FreeOSMemory()
	files, _ := os.ReadDir("/proc/self/fd")
	h.descriptors = len(files)
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		if name, _ := os.ReadFile("/proc/self/task/" + thread.Name() + "/comm"); strings.HasPrefix(string(name), "llvmpipe") {
			h.renderers++
		}
	}
	sizes, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(sizes), new(int), &h.pages); err != nil {
		t.Fatal(err)
	}
	return h
}

func TestWindowsComeBackWithTheirServer(t *testing.T) {
	whole := image.Rect(0, 0, 320, 160)
	for name, vias := range map[string][]frame.Via{"upload": {frame.AutoVia}, "eglimage and upload": {frame.EGLImage, frame.AutoVia}} {
		t.Run(name, func(t *testing.T) {
			server := startServer(t)
			g := &pipeline.Graph{Backend: pipeline.CPU}
			g.Add("cam", rig.Source{Pictures: []rig.Picture{quarters()}, Frames: 1 << 30, Live: true, FPS: 30})
			g.Add("control", pipeline.Sink(func(context.Context, *frame.Frame) error { return nil }), pipeline.Edge{Stage: "cam", Queue: 64})
			for _, via := range vias {
				g.Add(via.String(), display.Display{Window: display.Always}, pipeline.Edge{Stage: "cam", Via: via})
			}
			r := g.Start(t.Context(), pipeline.Options{})
			t.Cleanup(func() { <-r.Done() })
			await := func(want pipeline.State) {
				eventually(t, func() error {
					for _, via := range vias {
						if s := r.Stats().Stages[via.String()]; s.State != want {
							return fmt.Errorf("%s is %s, not %s: %s", via, s.State, want, s.Error)
						}
					}
					return nil
				})
			}
			var id string
			look := func() {
				await(pipeline.Running)
				for _, via := range vias {
					id = findWindow(t, via.String())
					xdotool(t, "windowraise", id)
					expectWindow(t, id, whole.Size(), whole)
				}
			}
			look()
			var first, last holdings
			for round := range *losses {
				if err := server.Signal([]syscall.Signal{syscall.SIGKILL, syscall.SIGTERM}[round%2]); err != nil {
					t.Fatal(err)
				}
				_, _ = server.Wait()
				await(pipeline.Restarting)
				flowed := r.Stats().Stages["control"].Frames
				eventually(t, func() error {
					if now := r.Stats().Stages["control"].Frames; now < flowed+5 {
						return fmt.Errorf("the other branch has had %d frames since the loss", now-flowed)
					}
					return nil
				})
				server = startServer(t, os.Getenv("DISPLAY"))
				look()
				if last = held(t); round == 0 {
					first = last
				}
				t.Logf("%+v", last)
			}
			if last.descriptors > first.descriptors || last.renderers > first.renderers {
				t.Errorf("after the first loss it held %+v, and after the last %+v", first, last)
			}
			xdotool(t, "windowclose", id)
			if err := r.Wait(); err != nil {
				t.Fatal(err)
			}
			stats := r.Stats()
			if got, given := stats.Stages["control"].Frames, stats.Stages["cam"].Frames; got != given {
				t.Errorf("the other branch got %d of %d frames", got, given)
			}
			if vias[0] == frame.EGLImage && stats.Edges[1].Via != frame.EGLImage {
				t.Errorf("the window has come back with %s", stats.Edges[1].Via)
			}
		})
	}
}
