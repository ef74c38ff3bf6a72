package pipeline_test

import (
	"errors"
	"fmt"
	"image"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/glwork"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
	"github.com/eglpipe/eglpipe/pipeline"
)

var (
	kernel  = relay{contract: pipeline.Contract{Access: pipeline.OnDevice, Arrays: true}}
	cpuSink = relay{sink: true}
)

func screenOf(m *pipeline.Machine) relay {
	return relay{sink: true, contract: pipeline.Contract{Blocks: true}, gl: glwork.Work{Screen: &m.Window}}
}

func machine(name string) *pipeline.Machine {
	board, variant, _ := strings.Cut(name, " ")
	m, ok := pipeline.Board(board)
	apart := map[frame.Via]string{frame.EGLStream: "apart", frame.EGLImage: "apart", frame.GLInterop: "apart"}
	switch {
	case !ok:
		return &pipeline.Machine{NoGPU: "no driver", Window: pipeline.Screen{Renderer: "Mesa", Images: true}}
	case variant == "unmapped":
		m.GPU.MapHost = false
	case variant == "apart":
		m.Window.Lacks = apart
	case variant == "without EGL":
		m.Lacks, m.Window.Lacks = apart, map[frame.Via]string{frame.EGLStream: "absent", frame.EGLImage: "absent"}
	}
	return m
}

func TestWhereThePixelsGo(t *testing.T) {
	// A case is "writer > reader: memory via", and gives "memory via copies", then ! for a fallback.
	for _, c := range []struct{ machine, edge, want string }{
		{"desktop", "source > kernel: auto auto", "device direct 1"},
		{"desktop", "source > kernel: zero-copy auto", "zero-copy direct 1"},
		{"desktop", "source > kernel: host auto", "host direct 1"},
		{"desktop", "source > kernel: auto eglstream", "device eglstream 1"},
		{"desktop", "source > kernel: managed eglstream", "managed eglstream 2"},
		{"desktop", "source > kernel: host eglstream", "host eglstream 1"},
		{"desktop", "source > kernel: auto eglimage", "device eglimage 1"},
		{"desktop", "source > kernel: managed eglimage", "device eglimage 1!"},
		{"desktop", "source > cpu: auto auto", "host direct 0"},
		{"desktop", "source > cpu: auto eglstream", "host direct 0!"},
		{"desktop", "source > screen: auto auto", "host upload 1"},
		{"desktop", "kernel > kernel: auto auto", "device direct 0"},
		{"desktop", "kernel > kernel: managed auto", "managed direct 0"},
		{"desktop", "kernel > kernel: host auto", "host direct 2"},
		{"desktop", "kernel > kernel: zero-copy eglstream", "zero-copy eglstream 0"},
		{"desktop", "kernel > kernel: auto eglimage", "device eglimage 0"},
		{"desktop", "kernel > cpu: auto auto", "zero-copy direct 0"},
		{"desktop", "kernel > cpu: device auto", "device direct 1"},
		{"desktop", "kernel > screen: auto auto", "device eglimage 0"},
		{"desktop", "kernel > screen: device eglstream", "device eglstream 0"},
		{"desktop", "kernel > screen: auto direct", "device glinterop 1"},
		{"desktop", "cpu > kernel: auto auto", "device direct 1"},
		{"orin", "cpu > kernel: auto auto", "zero-copy direct 0"},
		{"desktop apart", "kernel > screen: auto auto", "zero-copy upload 1"},
		{"desktop apart", "kernel > screen: device eglstream", "device upload 2!"},
		{"desktop apart", "kernel > screen: auto eglimage", "device eglimage 1"},
		{"desktop without EGL", "kernel > screen: auto eglstream", "device glinterop 1!"},
		{"desktop without EGL", "source > kernel: auto eglimage", "device direct 1!"},
		{"desktop unmapped", "source > kernel: zero-copy auto", "device direct 1!"},
		{"desktop unmapped", "kernel > cpu: auto auto", "host direct 1"},
		{"nano", "kernel > cpu: auto auto", "managed direct 0"},
		{"orin", "kernel > cpu: auto auto", "zero-copy direct 0"},
		{"laptop", "source > kernel: zero-copy auto", "host direct 0!"},
		{"laptop", "source > kernel: auto eglimage", "host direct 0!"},
		{"laptop", "kernel > screen: device eglstream", "host upload 1!"},
		{"laptop", "kernel > screen: device eglimage", "device eglimage 1"},
	} {
		var writer, reader, memory, via string
		if _, err := fmt.Sscanf(strings.Replace(c.edge, ":", "", 1), "%s > %s %s %s", &writer, &reader, &memory, &via); err != nil {
			t.Fatal(err)
		}
		e, m := pipeline.Edge{Stage: writer}, machine(c.machine)
		if err := errors.Join(e.Memory.UnmarshalText([]byte(memory)), e.Via.UnmarshalText([]byte(via))); err != nil {
			t.Fatal(err)
		}
		g := pipeline.New()
		if source := g.Add("source", markedSource(1)); writer != "source" {
			g.Add(writer, map[string]relay{"kernel": kernel, "cpu": {}}[writer], source)
		}
		g.Add("reader", map[string]relay{"kernel": kernel, "cpu": cpuSink, "screen": screenOf(m)}[reader], e)
		p, err := g.Plan(t.Context(), m)
		if err != nil {
			t.Fatal(err)
		}
		last := p.Edges[len(p.Edges)-1]
		if got := fmt.Sprintf("%s %s %d%s", last.Memory, last.Via, last.Copies, "!"[:min(len(p.Fallbacks), 1)]); got != c.want {
			t.Errorf("%s, %s: got %q, want %q (%s)", c.machine, c.edge, got, c.want, last.Note)
		}
		g.Strict = true
		if _, err := g.Plan(t.Context(), m); errors.As(err, new(pipeline.Problems)) != strings.HasSuffix(c.want, "!") {
			t.Errorf("%s, %s: strict gave %v", c.machine, c.edge, err)
		}
	}
}

func TestReadersShareCopies(t *testing.T) {
	for _, c := range []struct {
		board  string
		memory frame.Memory
		queue  int
		want   string
	}{
		{"desktop", pipeline.DeviceMemory, 0, "[1 0 0]"},
		{"desktop", pipeline.Managed, 0, "[1 0 0]"},
		{"orin", pipeline.Managed, 0, "[1 1 1]"},
		{"laptop", pipeline.Host, 0, "[0 0 1]"}, // the camera lends six buffers
		{"laptop", pipeline.Host, 30, "[1 0 0]"},
	} {
		g, camera := pipeline.New(), liveSource(1, 30)
		camera.Scarce = true
		g.Add("cam", camera)
		for _, name := range []string{"a", "b", "c"} {
			g.Add(name, kernel, pipeline.Edge{Stage: "cam", Memory: c.memory, Queue: c.queue})
		}
		p, err := g.Plan(t.Context(), machine(c.board))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint([]int{p.Edges[0].Copies, p.Edges[1].Copies, p.Edges[2].Copies}); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestQueuesStandOnlyWhereNeeded(t *testing.T) {
	g, m := pipeline.New(), machine("orin")
	fork := g.Add("b", kernel, g.Add("a", kernel, g.Add("cam", liveSource(1, 30))))
	g.Add("screen", screenOf(m), g.Add("c", kernel, fork))
	g.Add("e", cpuSink, g.Add("d", kernel, fork))
	p, err := g.Plan(t.Context(), m)
	if err != nil {
		t.Fatal(err)
	}
	got := ""
	for _, s := range p.Stages {
		got += fmt.Sprint(s.Name, s.Thread, " ")
	}
	if want := "cam0 a1 b1 c2 screen3 d4 e4 "; got != want {
		t.Errorf("the threads are %q, want %q", got, want)
	}
}

func TestPlansThatAreRefused(t *testing.T) {
	large := rig.Source{Pictures: []rig.Picture{rig.NewPicture(frame.Format{Pixel: frame.RGBA, Size: image.Pt(4096, 2160)})}}
	for want, build := range map[string]func(g *pipeline.Graph){
		"the limit is 16384 MiB": func(g *pipeline.Graph) {
			g.Add("a", kernel, g.Add("cam", large))
			g.Add("end", cpuSink, pipeline.Edge{Stage: "a", Queue: 1000})
		},
		"the backend is cuda, but there is no GPU to use: no driver": func(g *pipeline.Graph) {
			g.Backend = pipeline.CUDA
			g.Add("end", cpuSink, g.Add("cam", markedSource(1)))
		},
		"mean nothing between left and right": func(g *pipeline.Graph) {
			g.Add("end", cpuSink, g.Add("left", liveSource(1, 30)), g.Add("right", liveSource(1, 30)))
		},
		"cam: its frames are 16385x1": func(g *pipeline.Graph) {
			g.Add("cam", rig.Source{Pictures: []rig.Picture{rig.NewPicture(frame.Format{Pixel: frame.Gray8, Size: image.Pt(16385, 1)})}})
		},
	} {
		g := pipeline.New()
		build(g)
		if _, err := g.Plan(t.Context(), machine("laptop")); !errors.As(err, new(pipeline.Problems)) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

type frugal struct{ rig.Source }

func (frugal) Assume(*pipeline.Machine) (frame.Format, pipeline.SourceInfo, error) {
	return marked, pipeline.SourceInfo{Live: true, Scarce: true, Lends: 3}, nil
}

func TestASourceLendsNoMoreThanItCanSpare(t *testing.T) {
	for queue, copies := range map[int]int{1: 0, 2: 1} {
		g := pipeline.New()
		g.Add("cam", frugal{})
		g.Add("end", relay{sink: true}, pipeline.Edge{Stage: "cam", Queue: queue})
		if p, err := g.Plan(t.Context(), machine("laptop")); err != nil || p.Edges[0].Copies != copies {
			t.Errorf("with a queue of %d: %+v, %v", queue, p, err)
		}
	}
}
