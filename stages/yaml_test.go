package stages

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/pipeline"
)

func saved(t *testing.T, text []byte) string {
	path := filepath.Join(t.TempDir(), "p.yaml")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAGraphsYAMLLoadsAsTheSameGraph(t *testing.T) {
	folder, _ := filepath.Abs("../configs")
	files, _ := filepath.Glob(folder + "/*.yaml")
	files = append(files, saved(t, []byte(`
name: "it's: \"é\" $${HOME} #1\n"
fuse: false
stages:
  007: {type: camera, exposure: auto, gain: auto, fps: 30000/1001, controls: {brightness: -3}, time_offset: -1500us, watchdog: 1m30s}
  null: {type: warp, from: {stage: "007", max_fps: 0.5, on_full: wait}, matrix: [[1, 0, 1e-7], [0, 1, 0]]}
  tags: {type: apriltag, from: "null", tags: {3: {size: 0.1, offset: [0, 1]}}}
  clip: {type: record, from: "null", trigger: tags, path: "a b/{n}.mp4", bitrate: 2M, on_error: disable}
`)))
	loaded := 0
	for _, file := range files {
		g, err := pipeline.Load(file, All())
		if err != nil && strings.HasPrefix(file, folder) {
			continue // it needs a variable or a model; cli runs every one
		} else if err != nil {
			t.Fatal(err)
		}
		again, err := pipeline.Load(saved(t, g.YAML()), All())
		if err != nil {
			t.Fatalf("%s: %v\n%s", file, err, g.YAML())
		}
		edges := map[string][]pipeline.Edge{}
		for name, from := range again.Stages() {
			edges[name] = from
		}
		for name, from := range g.Stages() {
			if !reflect.DeepEqual(g.Stage(name), again.Stage(name)) || !reflect.DeepEqual(from, edges[name]) {
				t.Errorf("%s: %s becomes %+v, reading %v", file, name, again.Stage(name), edges[name])
			}
		}
		if loaded++; g.Name != again.Name || g.NoFuse != again.NoFuse {
			t.Errorf("%s: the header becomes\n%s", file, again.YAML())
		}
	}
	if loaded < 10 {
		t.Errorf("only %d files load", loaded)
	}
}

func TestAGraphsYAMLHasNoPassword(t *testing.T) {
	g, err := pipeline.Load(saved(t, []byte(`
stages:
  a: {type: rtsp, url: "rtsp://127.0.0.1/a", user: me, password: "p@ss#1!"}
  b: {type: rtsp, url: "rtsp://me:p%40ss%232!@127.0.0.1/b"}
  c: {type: gstreamer, launch: "rtspsrc location=rtsp://127.0.0.1/c user-pw=ss3"}
  end: {type: discard, from: [a, b, c]}
`)), All())
	if err != nil {
		t.Fatal(err)
	}
	text := string(g.YAML())
	if strings.Contains(text, "ss#1") || strings.Contains(text, "ss%23") || strings.Contains(text, "ss3") || !strings.Contains(text, "rtsp://me:***@127.0.0.1/b") {
		t.Error(text)
	}
}
