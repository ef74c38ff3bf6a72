package cli

import (
	"regexp"
	"strings"
	"testing"
)

func TestTheResultsPagesExampleWritesToStandardOutput(t *testing.T) {
	w := newWorkspace(t)
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(w.page("results.md"))[1]
	w.write("sub/r.yaml", strings.NewReplacer("type: camera", "type: test, pattern: ball, size: 320x180, live: false", "out/results.jsonl", `"-"`).Replace(example))
	out, _ := w.pipectl(0, "run", "sub/r.yaml", "--frames", "5")
	var last struct {
		Seq        int
		Detections []struct{ Box [4]float64 }
	}
	for line := range strings.Lines(out) {
		w.decode(line, &last)
	}
	if strings.Count(out, "\n") != 5 || last.Seq != 4 || len(last.Detections) == 0 {
		t.Errorf("five frames of a moving ball gave %s", out)
	}
}
