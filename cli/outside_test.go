package cli

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

// fragmentsHead gives the page's fragments what they take for granted.
const fragmentsHead = `package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"net/http"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/monitor"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages"
	"github.com/eglpipe/eglpipe/stages/capture"
	"github.com/eglpipe/eglpipe/stages/cuda"
	"github.com/eglpipe/eglpipe/stages/vision"
)

var (
	g        *pipeline.Graph
	input    *pipeline.Node
	mux      *http.ServeMux
	token    string
	contract pipeline.Contract
	ptx      []byte
)
`

// buildEmbeddingPage makes a module of the page's code, and of its YAML p.yaml.
func (w workspace) buildEmbeddingPage() (program string) {
	fragments := fragmentsHead
	for _, block := range regexp.MustCompile("(?s)```(go|yaml)\n(.*?)```").FindAllStringSubmatch(w.page("embedding.md"), -1) {
		switch code := block[2]; {
		case block[1] == "yaml":
			w.write("p.yaml", code)
		case strings.HasPrefix(code, "package main"):
			w.write("main.go", code)
		default:
			fragments += fmt.Sprintf("func _(ctx context.Context) error {\n%sreturn nil\n}\n", code)
		}
	}
	for _, page := range []string{"detection.md", "monitoring.md"} {
		for _, code := range blocks(w.page(page), "go") {
			fragments += fmt.Sprintf("func _(ctx context.Context) {\n%s%s}\n", code, map[string]string{"monitoring.md": "_, _ = f, err\n"}[page])
		}
	}
	w.write("fragments.go", fragments)
	sums, err := os.ReadFile(filepath.Join(testkit.Root(w), "go.sum"))
	w.must(err)
	w.write("go.sum", string(sums))

	// This fetches the go.mod files of modules that only other systems build.
	testkit.Tool(w, "go", "mod", "graph")
	build := []string{"build", "-mod=mod", "-buildvcs=false", "-ldflags=-s -w", "-o", "mine"} // -mod=mod tidies, offline
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build = append(build, "-race") // whose packages are in the cache
	}
	for _, args := range [][]string{{"mod", "init", "example.com/mine"}, {"mod", "edit", "-replace", "github.com/eglpipe/eglpipe=" + testkit.Root(w)}, build} {
		cmd := exec.CommandContext(w.Context(), "go", args...)
		cmd.Dir, cmd.Env = w.dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		if out, err := cmd.CombinedOutput(); err != nil {
			w.Fatalf("go %q: %v\n%s", args, err, out)
		}
	}
	return filepath.Join(w.dir, "mine")
}

func TestAModuleWrittenFromTheEmbeddingPageRunsItsStage(t *testing.T) {
	testkit.NeedNative(t)
	testkit.Tool(t, "go", "version")
	w := newWorkspace(t)
	program := w.buildEmbeddingPage()
	mine := func(status int, args ...string) string {
		t.Helper()
		cmd := w.command(args...)
		cmd.Path = program
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status {
			t.Fatalf("%q: %v, want status %d\n%s", args, err, status, out)
		}
		return string(out)
	}

	var picture bytes.Buffer
	levels := &image.RGBA{Pix: []byte{10, 10, 10, 255, 128, 128, 128, 255, 129, 129, 129, 255, 250, 250, 250, 255}, Stride: 16, Rect: image.Rect(0, 0, 4, 1)}
	w.must(png.Encode(&picture, levels))
	w.write("in.png", picture.String())
	mine(0, "run", "p.yaml")
	saved := testkit.ReadPNG(t, filepath.Join(w.dir, "out", "0.png"))
	for x, want := range []byte{10, 128, 126, 5} {
		if got := saved.RGBAAt(x, 0).G; got != want {
			t.Errorf("pixel %d is %d, want %d", x, got, want)
		}
	}

	w.expect(mine(0, "stages", "solarize"), "above: whole number from 0 to 255; default: 0 Brighter pixels are inverted.")
	w.expect(mine(0, "schema"), `"stage-solarize"`)
	w.expect(mine(0, "plan", "p.yaml", "--target", "orin"), "to gray8 for sun")
	w.expect(mine(0, "probe", "--test"), "host memory pass", " 0 fail")
	w.write("p.yaml", strings.Replace(w.read("p.yaml"), "128", "300", 1))
	w.expect(mine(2, "validate", "p.yaml"), "p.yaml:3:43: sun: above 300 is out of range; it must be from 0 to 255")
}
