package pipeline

import (
	"image"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/eglpipe/eglpipe/frame"
)

const cleanFile = `version: 1
name: front
backend: cpu
strict: true
fuse: false
stages:
  screen:
    type: screen
    from: [small, {stage: cam, queue: 3, on_full: drop-oldest, max_age: 200ms, max_fps: 5}]
  cam:
    type: camera
    size: 1280x720
    fps: 30000/1001
    format: nv12
    live: false
    mean: 0.5
    time_offset: -5ms
    controls: {gain: 7}
    mount:
      position: [1, 0, -0.25]
  small:
    type: resize
    from: {stage: cam, memory: zero-copy, via: eglstream}
    size: 640x360
`

// cleanGraph is cleanFile from the Go builder.
func cleanGraph() *Graph {
	g := &Graph{Name: "front", Backend: CPU, Strict: true, NoFuse: true}
	g.Add("screen", declaredScreen{}, Edge{Stage: "small"},
		Edge{Stage: "cam", Queue: 3, OnFull: DropOldest, MaxAge: 200 * time.Millisecond, MaxFPS: 5})
	g.Add("cam", declaredCamera{
		Size: image.Pt(1280, 720), FPS: 30000.0 / 1001, Format: frame.NV12, Live: new(false),
		Mean: []float64{0.5}, Controls: map[string]int{"gain": 7},
		declaredCommon: declaredCommon{Offset: -5 * time.Millisecond, Mount: declaredMount{[3]float64{1, 0, -0.25}}},
	})
	g.Add("small", declaredResize{Size: image.Pt(640, 360)}, Edge{Stage: "cam", Memory: ZeroCopy, Via: frame.EGLStream})
	return g
}

func expectGraph(t *testing.T, got *Graph, err error, want *Graph) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	got.at = nil
	for i, n := range got.nodes {
		if n.at = nil; i < len(want.nodes) && !reflect.DeepEqual(n, want.nodes[i]) {
			t.Fatalf("got  %+v\nwant %+v", n, want.nodes[i])
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func savedForms() map[string]string {
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanFile) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanFile)
	return map[string]string{
		"clean":             cleanFile,
		"CRLF":              edit("\n", "\r\n"),
		"CR":                edit("\n", "\r"),
		"byte-order mark":   "\ufeff" + cleanFile,
		"UTF-16":            utf16,
		"comments":          "# top\n" + edit("\n", " # note: it's \"so\"\r\n\n# more\n"),
		"Latin-1 comment":   "# cam\xe9ra\n" + cleanFile,
		"trailing blanks":   edit("\n", " \t \n"),
		"blank tab lines":   edit("\n", "\n\t\n  \t\n"),
		"tabbed comments":   edit("\n", "\n\t# note\n  \t# more\n"),
		"tab after a colon": edit(": ", ":\t"),
		"no last newline":   strings.TrimSpace(cleanFile),
		"document markers":  "%YAML 1.2\n---\n" + cleanFile + "...\n",
		"trailing marker":   cleanFile + "---\n",
		"capitals":          edit("1280x720", "1280X720", "nv12", "NV12", "zero-copy", "Zero-Copy", "false", "False", "camera", "Camera"),
		"underscores":       edit("zero-copy", "zero_copy", "drop-oldest", "DROP_OLDEST"),
		"spaces in values":  edit("1280x720", "1280 × 720", "200ms", "200 ms", "30000/1001", "30000 / 1001"),
		"quotes and tags":   edit("1280x720", `"1280x720"`, "queue: 3", "'queue': '3'", "front", "!!str front"),
		"yes and no":        edit("true", "yes", "false", "no"),
		"block scalar":      edit("name: front", "name: >-\n  front"),
		"anchors": "x-size: &hd 1280x720\nx-a: &a {type: camera, size: 1x1, format: nv12}\nx-b: &b {format: rgb, live: false}\n" +
			edit("1280x720", "*hd", "type: camera", "<<: [*a, *b]", "    format: nv12\n", "", "    live: false\n", ""),
	}
}

func TestAFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	for name, text := range savedForms() {
		t.Run(name, func(t *testing.T) {
			g, err := loadDeclared(text)
			expectGraph(t, g, err, cleanGraph())
		})
	}
}

func TestPositionsSurviveWindowsLineEndings(t *testing.T) {
	g, err := loadDeclared("\ufeff# é\r\n" + strings.ReplaceAll(cleanFile, "\n", " # é\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	small := g.nodes[2].at
	got := []Position{g.at[""], g.at["backend"], small[""], small["from.0"], small["from.0.memory"], g.nodes[1].at["mount.position.2"]}
	for i, want := range []string{"p.yaml", "p.yaml:4:10", "p.yaml:22:3", "p.yaml:24:11", "p.yaml:24:32", "p.yaml:21:24"} {
		if got[i].String() != want {
			t.Errorf("position %d is %s, want %s", i, got[i], want)
		}
	}
}

func TestABlockScalarMayHoldTabs(t *testing.T) {
	g, err := loadDeclared("stages:\n  cam:\n    type: camera\n    launch: | # code\n      a\n\n      \tb\n    fps: 5\n")
	want := New()
	want.Add("cam", declaredCamera{Launch: "a\n\n\tb\n", FPS: 5})
	expectGraph(t, g, err, want)
}

func TestPathsAreRelativeToWhereTheyAreWritten(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", "/home/me")
	const odd = `my clip (1) ! it's "é" 50%#.yaml`
	for _, c := range []struct{ written, set, want string }{
		{"a/b.yaml", "", dir + "/a/b.yaml"},
		{"../b.yaml", "", filepath.Dir(dir) + "/b.yaml"},
		{"/etc/b.yaml", "", "/etc/b.yaml"},
		{"~/b.yaml", "", "/home/me/b.yaml"},
		{"a.yaml", odd, odd},
		{"a.yaml", "[1] a: b #c", "[1] a: b #c"},
		{"a.yaml", "{n}", "{n}"},
	} {
		file := filepath.Join(dir, "p.yaml")
		if err := os.WriteFile(file, []byte("stages: {cam: {type: camera, calibration: "+c.written+"}}"), 0o600); err != nil {
			t.Fatal(err)
		}
		var set []string
		if c.set != "" {
			set = []string{"cam.calibration=" + c.set}
		}
		g, err := Load(file, declaredTypes, set...)
		want := New()
		want.Add("cam", declaredCamera{declaredCommon: declaredCommon{Calibration: c.want}})
		expectGraph(t, g, err, want)
	}
}

func TestAStageStartsAsItsRegisteredValue(t *testing.T) {
	prototype := &declaredCamera{Untagged: 7, FPS: 1}
	g, err := Loader{Types: []Stage{prototype}}.loadBytes("p.yaml", []byte("stages: {cam: {type: camera, fps: 2}}"))
	want := New()
	want.Add("cam", &declaredCamera{Untagged: 7, FPS: 2})
	expectGraph(t, g, err, want)
	if prototype.FPS != 1 {
		t.Error("loading changed the registered value")
	}
}

func TestUnreadableFilesAreNamed(t *testing.T) {
	dir := t.TempDir()
	for path, cause := range map[string]string{
		dir + "/absent.yaml": "no such file", dir: "is a directory", "/dev/zero": "the file is larger than 512 KiB",
	} {
		_, err := Load(path, declaredTypes)
		expectProblems(t, err, path+": "+cause)
	}
}
