package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages"
)

func (w workspace) page(name string) string {
	text, err := os.ReadFile(filepath.Join(testkit.Root(w), "docs", name))
	w.must(err)
	return string(text)
}

func TestTheStagesPageIsCurrent(t *testing.T) {
	w := newWorkspace(t)
	if made, _ := w.pipectl(0, "stages", "--markdown"); made != w.page("stages.md") {
		t.Error("docs/stages.md is stale; run: go run ./cmd/pipectl stages --markdown > docs/stages.md")
	}
}

func TestTheFileFormatPageIsCompleteAndItsExamplesLoad(t *testing.T) {
	w := newWorkspace(t)
	page := w.page("file-format.md")
	for _, k := range settings.Keys(pipeline.Edge{}) {
		w.expect(page, "| `"+k.Name+"` |")
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(page, -1)
	if len(examples) == 0 {
		t.Fatal("the page has no example")
	}
	for _, example := range examples {
		w.write("example.yaml", strings.NewReplacer("${WIDTH}", "64", "${HEIGHT}", "48", "${HOME}", w.dir).Replace(example[1]))
		w.pipectl(0, "plan", "example.yaml", "--target", "orin")
	}
}

func TestThePipectlPageNamesEveryCommandAndFlag(t *testing.T) {
	w := newWorkspace(t)
	page := strings.ReplaceAll(w.page("pipectl.md"), "`", " ")
	for _, cmd := range newRoot(stages.All()).Commands() {
		w.expect(page, "pipectl "+cmd.Name())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				w.expect(page, "--"+f.Name+" ")
			}
		})
	}
}
