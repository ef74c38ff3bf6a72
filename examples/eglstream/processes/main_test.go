package main

import (
	"fmt"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/cuda"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "produce" {
		main()
		return
	}
	os.Exit(m.Run())
}

// producers returns the command line of each. A machine without EGL's headers can have the C
// one, ready built, on its PATH.
func producers(t *testing.T) map[string][]string {
	program, err := exec.LookPath("eglstream-producer")
	if err != nil {
		program = filepath.Join(t.TempDir(), "eglstream-producer")
		testkit.Tool(t, "cc", "-Wall", "-Werror", "-o", program, "../c/producer.c", "-lEGL", "-lGLESv2")
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return map[string][]string{"go": {self, "produce"}, "c": {program}}
}

func producerAt(socket string, command []string) *exec.Cmd {
	for range 1000 {
		if _, err := os.Stat(socket); err != nil {
			time.Sleep(10 * time.Millisecond)
		}
	}
	cmd := exec.Command(command[0], slices.Concat(command[1:], []string{socket})...)
	cmd.Stderr = os.Stderr
	return cmd
}

func TestConsume(t *testing.T) {
	for name, command := range producers(t) {
		t.Run(name, func(t *testing.T) {
			rig.NeedGPU(t)
			socket, done := filepath.Join(t.TempDir(), "s"), make(chan error)
			var out, want strings.Builder
			go func() { done <- run(t.Context(), []string{"consume", socket}, &out) }()
			if err := producerAt(socket, command).Run(); err != nil {
				t.Fatal(err)
			}
			for n := range frames {
				fmt.Fprintf(&want, "(322,240) top {%d 0 0 255} bottom {0 0 255 255}\n", 4*n)
			}
			if err := <-done; err != nil || out.String() != want.String() {
				t.Errorf("it gave %v, and printed:\n%s", err, &out)
			}
		})
	}
}

func TestSource(t *testing.T) {
	rig.NeedGPU(t)
	socket := filepath.Join(t.TempDir(), "s")
	var got []rig.Picture
	g := &pipeline.Graph{Strict: true}
	g.Add("in", capture.EGLStream{Socket: socket, Format: frame.BGRA})
	g.Add("rgb", cuda.Convert{Format: frame.RGB}, pipeline.Edge{Stage: "in", OnFull: pipeline.WaitOnFull})
	g.Add("out", rig.Collect(&got), pipeline.Edge{Stage: "rgb", OnFull: pipeline.WaitOnFull})
	r := g.Start(t.Context(), pipeline.Options{Duration: time.Minute})

	all := producers(t)
	killed := producerAt(socket, all["c"])
	if err := killed.Start(); err != nil {
		t.Fatal(err)
	}
	for i := 0; i < 1000 && r.Stats().Stages["out"].Frames < 5; i++ {
		time.Sleep(10 * time.Millisecond)
	}
	_, _ = killed.Process.Kill(), killed.Wait()
	for _, name := range []string{"go", "c"} {
		if err := producerAt(socket, all[name]).Run(); err != nil {
			t.Error(name, err)
		}
	}
	r.Stop()
	if err := r.Wait(); err != nil || len(got) < 5+2*frames || r.Stats().Edges[0].Copied != 0 {
		t.Fatalf("%d frames came, by %+v: %v", len(got), r.Stats().Edges, err)
	}
	for i, p := range got[len(got)-2*frames:] {
		want := slices.Concat(slices.Repeat([]byte{byte(4 * (i % frames)), 0, 0}, 322*120), slices.Repeat([]byte{0, 0, 255}, 322*120))
		if p.Format.Size != image.Pt(322, 240) || !slices.Equal(p.Planes[0], want) {
			t.Fatalf("frame %d is %s, and starts %v", i, p.Format, p.Planes[0][:3])
		}
	}
}

func TestTheSourceSaysThatItNeedsAGPU(t *testing.T) {
	g := &pipeline.Graph{Backend: pipeline.CPU}
	g.Add("in", capture.EGLStream{Socket: "s", Format: frame.BGRA})
	if err := g.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "needs the cuda backend") {
		t.Errorf("it gave %v", err)
	}
}
