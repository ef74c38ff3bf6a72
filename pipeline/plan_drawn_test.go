package pipeline_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/glwork"
	"github.com/eglpipe/eglpipe/pipeline"
)

type exporter struct{ relay }

func (exporter) Spec() pipeline.Spec {
	return pipeline.Spec{Type: "exporter", Sink: true, Exports: true}
}

func TestWhereDrawnPixelsGo(t *testing.T) {
	// Each reader is "kind memory via", and gives "memory via copies". A ! marks a fallback.
	for _, c := range []struct{ machine, readers, want string }{
		{"desktop", "kernel auto auto", "device eglimage 0"},
		{"desktop", "kernel auto direct", "device glinterop 0"},
		{"desktop", "kernel device eglstream", "device eglstream 0"},
		{"desktop", "kernel zero-copy eglstream", "zero-copy eglstream 1"},
		{"desktop", "pointers auto auto, pointers auto eglimage", "device eglimage 1, device eglimage 0"},
		{"desktop", "cpu auto eglstream", "zero-copy eglstream 1"},
		{"desktop", "cpu device auto", "device eglimage 1"},
		{"nano", "cpu auto auto", "host eglimage 1"},
		{"desktop", "offscreen auto auto, kernel auto auto", "device eglimage 0, device eglimage 0"},
		{"desktop", "offscreen auto eglstream", "device eglstream 1"},
		{"desktop", "window auto auto", "device glinterop 1"},
		{"desktop", "window auto eglimage", "device eglimage 1"},
		{"desktop", "kernel auto auto, kernel auto eglstream, offscreen auto auto", "device eglstream 0, device eglstream 0, device glinterop 1"},
		{"desktop", "kernel auto direct, kernel auto eglstream, kernel auto eglimage", "device glinterop 0, device eglstream 1, device eglimage 1"},
		{"desktop", "kernel auto eglimage, cpu auto eglstream", "device eglimage 0, zero-copy eglimage 1!"},
		{"desktop", "exporter auto auto", "device eglstream 1"},
		{"desktop without EGL", "kernel auto auto", "device glinterop 0"},
		{"desktop without EGL", "kernel auto eglstream", "device glinterop 0!"},
		{"desktop apart", "kernel auto auto, cpu auto auto", "device readback 2, host readback 0"},
		{"desktop apart", "kernel auto eglimage", "device readback 2!"},
		{"desktop apart", "exporter auto auto", "host shm 1"},
		{"laptop", "kernel auto direct, cpu auto auto", "host readback 1, host readback 0"},
		{"laptop", "kernel auto eglstream", "host readback 1!"},
		{"laptop", "offscreen device auto, cpu auto auto", "device eglimage 0, host readback 1"},
		{"laptop", "window auto auto", "host upload 2"},
		{"laptop", "window auto eglimage", "device eglimage 2"},
		{"laptop", "untouched auto auto", "device direct 0"},
		{"laptop", "exporter auto auto", "host shm 1"},
	} {
		m := machine(c.machine)
		m.Offscreen = m.Window
		m.Offscreen.LacksToCUDA = m.Window.Lacks
		drawer := relay{contract: pipeline.Contract{Blocks: true}, gl: glwork.Work{Screen: &m.Offscreen}}
		untouched := relay{sink: true, contract: pipeline.Contract{Access: pipeline.Untouched}}
		kinds := map[string]pipeline.Stage{
			"kernel": kernel, "pointers": relay{contract: pipeline.Contract{Access: pipeline.OnDevice}}, "cpu": cpuSink,
			"offscreen": drawer, "window": screenOf(m), "untouched": untouched, "exporter": exporter{untouched},
		}
		g := pipeline.New()
		g.Add("drawer", drawer, g.Add("source", markedSource(1)))
		for i, reader := range strings.Split(c.readers, ", ") {
			words, e := strings.Fields(reader), pipeline.Edge{Stage: "drawer"}
			if err := errors.Join(e.Memory.UnmarshalText([]byte(words[1])), e.Via.UnmarshalText([]byte(words[2]))); err != nil {
				t.Fatal(err)
			}
			g.Add(fmt.Sprint("reader", i), kinds[words[0]], e)
		}
		p, err := g.Plan(t.Context(), m)
		if err != nil {
			t.Fatal(err)
		}
		var got, notes []string
		for _, e := range p.Edges[1:] {
			got, notes = append(got, fmt.Sprintf("%s %s %d", e.Memory, e.Via, e.Copies)), append(notes, e.Note)
		}
		if got := strings.Join(got, ", ") + "!"[:min(len(p.Fallbacks), 1)]; got != c.want {
			t.Errorf("%s, %s: got %q, want %q %q", c.machine, c.readers, got, c.want, notes)
		}
	}
}

func TestAReaderThatCannotSampleAStreamGetsTheNextBest(t *testing.T) {
	m := machine("desktop")
	screen := screenOf(m)
	screen.gl.NoStream = "it cannot"
	g := pipeline.New()
	g.Add("kernel", kernel, g.Add("source", markedSource(1)))
	g.Add("screen", screen, pipeline.Edge{Stage: "kernel", Via: frame.EGLStream})
	p, err := g.Plan(t.Context(), m)
	if err != nil || p.Edges[1].Via != frame.EGLImage || len(p.Fallbacks) != 1 || !strings.HasSuffix(p.Fallbacks[0], "it cannot") {
		t.Errorf("got %+v, %v", p, err)
	}
}
