package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

func TestTheRecordConfigKeepsAClipOnlyWhileSomethingMoves(t *testing.T) {
	w := newWorkspace(t)
	config, err := os.ReadFile(filepath.Join(testkit.Root(w), "configs", "record.yaml"))
	w.must(err)
	for pattern, want := range map[string]int{"bars": 0, "ball": 1} {
		file := pattern + "/configs/record.yaml"
		w.write(file, strings.NewReplacer("type: camera", "type: test", "fallback: test", "pattern: "+pattern).Replace(string(config)))
		w.pipectl(0, "run", file, "--frames", "20", "--set", "cam.live=false", "--set", "cam.size=320x180")
		if all, clips := w.count(pattern+"/out/all/00000-*Z.mp4"), w.count(pattern+"/out/clips/*.mp4"); all != 1 || clips != want {
			t.Errorf("%s gave %d files and %d clips", pattern, all, clips)
		}
	}
	w.runConfig("record.yaml", []string{"cam"}, "--frames", "3")
}
