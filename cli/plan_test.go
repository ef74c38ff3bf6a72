package cli

import (
	"strings"
	"testing"
)

// The JSON's names are a promise, so the tests spell them out.
type edgeJSON struct {
	From    string `json:"from"`
	To      string `json:"to"`
	Memory  string `json:"memory"`
	Via     string `json:"via"`
	Copies  int    `json:"copies_per_frame"`
	Note    string `json:"note"`
	Dropped *int   `json:"dropped"`
}

type planJSON struct {
	Backend string     `json:"backend"`
	Edges   []edgeJSON `json:"edges"`
}

func (w workspace) plan(args ...string) (p planJSON) {
	w.Helper()
	text, _ := w.pipectl(0, append([]string{"plan", "p.yaml", "--json"}, args...)...)
	w.decode(text, &p)
	return p
}

func TestAPlanForABoardShowsWhatEachEdgeCosts(t *testing.T) {
	w := newWorkspace(t)
	args := []string{"--target", "Orin", "--set", "small.from.memory=managed"}
	p := w.plan(args...)
	want := edgeJSON{From: "cam", To: "small", Memory: "managed", Via: "direct", Copies: 1, Note: p.Edges[0].Note}
	if p.Backend != "cuda" || p.Edges[0] != want || want.Note == "" {
		t.Errorf("the plan is %+v", p)
	}
	text, _ := w.pipectl(0, append([]string{"plan", "p.yaml"}, args...)...)
	w.expect(text, "Jetson Orin", "cam -> small nv12 64x48 bt601 limited managed direct 1", want.Note)
	for line := range strings.SplitSeq(text, "\n") {
		if len(line) > 100 {
			t.Errorf("this line is too wide: %s", line)
		}
	}
	if w.count("out") != 0 {
		t.Error("planning made the output's folder")
	}
}

func TestAFallbackIsShownAndStrictRefusesIt(t *testing.T) {
	w := newWorkspace(t)
	args := []string{"p.yaml", "--backend", "CPU", "--set", "small.from.memory=device"}
	text, _ := w.pipectl(0, append([]string{"plan"}, args...)...)
	w.expect(text, "FALLBACKS", "small: host memory in place of device")
	_, log := w.pipectl(0, append([]string{"run", "--frames", "1"}, args...)...)
	w.expect(log, "warning: small: host memory in place of device")
	_, log = w.pipectl(2, append([]string{"run", "--set", "strict=true"}, args...)...)
	w.expect(log, "small: ", "host memory in place of device")
}

func TestPlanReadsWhatProbeWrites(t *testing.T) {
	w := newWorkspace(t)
	text, _ := w.pipectl(0, "probe", "--json")
	var probe struct {
		GPU     any
		Cameras []any
		Codecs  []any
		Missing []struct{ What, Fix string }
	}
	if w.decode(text, &probe); probe.Cameras == nil || len(probe.Codecs) == 0 || len(probe.Missing) == 0 {
		t.Errorf("with no DISPLAY, probe gives %s", text)
	}
	w.write("here.json", "\ufeff"+text)
	if there, here := w.plan("--target", "here.json"), w.plan(); there.Backend != here.Backend || there.Edges[0] != here.Edges[0] {
		t.Errorf("from the file: %+v\nfrom the machine: %+v", there, here)
	}
	w.write("other.json", `{"gpu": {"name": "G", "cuda": true, "compute": 87, "managed": true}}`)
	if e := w.plan("--target", "other.json", "--set", "small.from.memory=zero-copy").Edges[0]; e.Memory == "zero-copy" || e.Memory == "host" {
		t.Errorf("a GPU that maps no host memory gets %+v", e)
	}
	text, _ = w.pipectl(0, "probe")
	w.expect(text, "Window none: ", "GStreamer 1.", "a window Run from a desktop")
}
